// The messenger describes its unmatched messages and unfinished transfers, for reports of hangs and at finalisation.

#include <fmt/format.h>

#include "comm/messages/messenger.hpp"

namespace rondo::comm {
namespace {

std::string describe(const UnexpectedMessage& unexpected) {
  return fmt::format("a message of {} bytes from rank {} with tag {}", unexpected.message_bytes(),
                     index_of(unexpected.header.sender), unexpected.header.envelope.tag);
}

}  // namespace

std::uint32_t Messenger::balance_with(const ProcessList& processes) {
  std::uint32_t balance = 0;
  peers_.for_each([&](ProcessId peer, const PeerCounts& counts) {
    if (processes.contains(peer)) balance += counts.frame_balance;
  });
  return balance;
}

std::uint32_t Messenger::message_balance_with(Group group) {
  std::uint32_t balance = 0;
  peers_.for_each([&](ProcessId peer, const PeerCounts& counts) {
    if (group.contains(peer)) balance += counts.message_balance;
  });
  return balance;
}

std::vector<std::string> Messenger::near_misses(const Selector& wanted) const {
  constexpr std::size_t enough = 3;
  const Signature mine = wanted.envelope.signature;
  const bool in_collective = mine.call() != CallKind::message;
  std::vector<std::string> misses;
  for (const UnexpectedMessage& unexpected :
       (in_collective ? collective_messages_ : user_messages_).unexpected_messages()) {
    const Envelope& held = unexpected.header.envelope;
    const bool other_sender = wanted.sender && *wanted.sender != unexpected.header.sender;
    const bool other_tag = wanted.envelope.tag != any_tag && wanted.envelope.tag != held.tag;
    const bool other_context = wanted.envelope.context != held.context;
    if (in_collective && !other_tag && !other_context && !mine.agrees_with(held.signature)) {
      misses.push_back(fmt::format("mismatch: rank {} called {} instead", index_of(unexpected.header.sender),
                                   held.signature.describe()));
    } else if (!in_collective && std::ranges::count(std::array{other_sender, other_tag, other_context}, true) == 1) {
      misses.push_back(fmt::format("near miss: it holds {}{}", describe(unexpected),
                                   other_context ? ", on another communicator" : ""));
    }
    if (misses.size() == enough) break;
  }
  return misses;
}

UnfinishedTransfers Messenger::cancel_unfinished() {
  // The program may now free the buffers of its sends, which a rank of another world could still try to get.
  router_.shm().abort_transfers();
  UnfinishedTransfers left;
  for (const UnexpectedMessage& unexpected : user_messages_.unexpected_messages())
    left.messages.push_back(describe(unexpected));
  for (Receive* receive : user_messages_.receives()) {
    left.requests.push_back(receive->wait_state().call + " at " + describe_call_site(receive->caller()));
    receive->cancel();
  }
  for (const auto& [handle, message] : outgoing_) {
    left.requests.push_back(message.send.wait_state().call);
    message.send.mark_done();
  }
  return left;
}

std::optional<Envelope> Messenger::stray_collective_message() const {
  const auto& unexpected_messages = collective_messages_.unexpected_messages();
  return unexpected_messages.empty() ? std::nullopt : std::optional(unexpected_messages.front().header.envelope);
}

}  // namespace rondo::comm
