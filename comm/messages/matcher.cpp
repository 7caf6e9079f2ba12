#include "comm/messages/matcher.hpp"

namespace rondo::comm {
namespace {

template <class List, class Predicate>
typename List::pointer first_of(List& list, Predicate suits) {
  for (auto& element : list) {
    if (suits(element)) return &element;
  }
  return nullptr;
}

}  // namespace

void Matcher::post(Receive& receive) {
  const std::optional<ProcessId> sender = receive.selector_.sender;
  receive.posting_order_ = posted_++;
  (sender ? senders_[*sender].receives : receives_from_anyone_).push_back(receive);
}

Receive* Matcher::take_receive(ProcessId sender, const Envelope& message) {
  const auto suits = [&](const Receive& receive) { return receive.selector_.selects(message); };
  Receive* oldest = first_of(senders_[sender].receives, suits);
  Receive* wildcard = first_of(receives_from_anyone_, suits);
  if (oldest == nullptr || (wildcard != nullptr && wildcard->posting_order_ < oldest->posting_order_))
    oldest = wildcard;
  if (oldest != nullptr) oldest->hook_.unlink();
  return oldest;
}

void Matcher::keep(std::unique_ptr<UnexpectedMessage> unexpected) {
  senders_[unexpected->header.sender].unexpected_messages.push_back(*unexpected);
  unexpected_messages_.push_back(*unexpected.release());
}

std::vector<Receive*> Matcher::receives() {
  std::vector<Receive*> all;
  for (Receive& receive : receives_from_anyone_) all.push_back(&receive);
  senders_.for_each([&](ProcessId /*process*/, Sender& sender) {
    for (Receive& receive : sender.receives) all.push_back(&receive);
  });
  return all;
}

UnexpectedMessage* Matcher::find_unexpected(const Selector& selector) {
  const auto suits = [&](const UnexpectedMessage& unexpected) { return selector.selects(unexpected.header.envelope); };
  return selector.sender ? first_of(senders_[*selector.sender].unexpected_messages, suits)
                         : first_of(unexpected_messages_, suits);
}

}  // namespace rondo::comm
