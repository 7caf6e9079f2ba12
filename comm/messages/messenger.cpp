#include "comm/messages/messenger.hpp"

#include <algorithm>
#include <bit>

namespace rondo::comm {
namespace {

constexpr std::size_t bytes_per_credit = 64;
/// As many as a header can return.
constexpr std::size_t most_credits = (1 << 23) - 1;

/// An empty message costs something too, since the receiver has to keep its envelope.
std::uint32_t credits_for(std::size_t bytes) { return (sizeof(UnexpectedMessage) + bytes) / bytes_per_credit + 1; }

bool is_message(const Envelope& envelope) { return envelope.signature.call() == CallKind::message; }

}  // namespace

Messenger::Messenger(ProcessId self, std::size_t processes, const Settings& settings, Router& router, Pool& pool)
    : self_(self),
      settings_(settings),
      router_(router),
      pool_(pool),
      allowance_(std::min(settings.unmatched_limit_bytes / processes / bytes_per_credit, most_credits)),
      refund_exponent_(std::bit_width(allowance_ / 8)),
      accounts_(processes),
      outbox_(router),
      user_messages_(processes),
      collective_messages_(processes) {}

// Flattened, since what a short message costs should not depend on how much else the compiler has inlined.
[[gnu::flatten]] void Messenger::start(Send& send, ProcessId to, const Envelope& envelope, SendMode mode) {
  const std::size_t bytes = send.data_.size();
  const bool eager = mode != SendMode::synchronous && is_short(to, bytes) && try_spend(to, bytes);
  Account& account = accounts_[to];
  ++account.frame_balance;
  account.message_balance += is_message(envelope) ? 1 : 0;
  if (!eager) return offer(send, to, envelope);
  outbox_.send(to, {Header{{.envelope = envelope}, self_, FrameKind::eager, take_owed(to), refund_exponent_},
                    send.data_, &send});
}

[[gnu::flatten]] void Messenger::start(Receive& receive) {
  Matcher& matcher = matcher_for(receive.selector_.envelope);
  if (const std::unique_ptr<UnexpectedMessage> arrival{matcher.find_arrival(receive.selector_)}) {
    match(receive, arrival->header, arrival->payload);
  } else {
    matcher.post(receive);
  }
}

std::optional<Status> Messenger::probe(const Selector& selector) {
  const UnexpectedMessage* arrival = matcher_for(selector.envelope).find_arrival(selector);
  if (arrival == nullptr) return std::nullopt;
  const Header& header = arrival->header;
  return Status{header.envelope.source, header.envelope.tag, arrival->message_bytes()};
}

[[gnu::flatten]] void Messenger::deliver(const Header& header, ConstBytes payload) {
  Account& account = accounts_[header.sender];
  account.spent -= header.credits;
  // The pieces of a message count as one frame, with the last of them.
  if (header.kind != FrameKind::data || payload.size() == destination(header).size()) --account.frame_balance;
  const bool has_envelope = header.kind == FrameKind::eager || header.kind == FrameKind::offer;
  has_envelope ? arrive(header, payload) : negotiate(header, payload);
}

void Messenger::arrive(const Header& header, ConstBytes payload) {
  accounts_[header.sender].message_balance -= is_message(header.envelope) ? 1 : 0;
  Matcher& matcher = matcher_for(header.envelope);
  if (Receive* receive = matcher.take_receive(header.sender, header.envelope)) return match(*receive, header, payload);

  std::unique_ptr<UnexpectedMessage> arrival(new (pool_) UnexpectedMessage);
  arrival->header = header;
  arrival->storage = pool_.bytes(payload.size());
  arrival->payload = {arrival->storage.get(), payload.size()};
  move_bytes(payload, arrival->storage.get());
  matcher.keep(std::move(arrival));
}

void Messenger::match(Receive& receive, const Header& header, ConstBytes payload) {
  if (header.kind == FrameKind::offer) return fetch(receive, header, value_in<Offer>(payload));
  if (const auto place = receive.accept(header.envelope, payload.size())) move_bytes(payload, place->data());
  receive.mark_done();
  refund(header, payload.size());
}

bool Messenger::is_short(ProcessId to, std::size_t bytes) {
  return bytes <= (settings_.eager_limit_bytes ? *settings_.eager_limit_bytes : router_.sizes(to).eager_bytes);
}

bool Messenger::try_spend(ProcessId peer, std::size_t bytes) {
  const std::uint32_t cost = credits_for(bytes);
  const auto can_afford = [&] { return accounts_[peer].spent + cost <= allowance_; };
  // A rank that only sends has had no other reason to look for refunds.
  if (!can_afford()) [[unlikely]]
    look_for_refunds();
  if (!can_afford()) return false;
  accounts_[peer].spent += cost;
  return true;
}

[[gnu::noinline]] void Messenger::look_for_refunds() { progress(Polling::quick); }

void Messenger::refund(const Header& message, std::size_t bytes) {
  Account& account = accounts_[message.sender];
  account.owed += credits_for(bytes);
  if (account.owed >> message.refund_exponent != 0) answer(message.sender, FrameKind::credit, {}, {}, nullptr);
}

std::uint32_t Messenger::take_owed(ProcessId peer) { return std::exchange(accounts_[peer].owed, 0); }

[[gnu::noinline]] void Messenger::answer(ProcessId to, FrameKind kind, Header::Handles handles, ConstBytes payload,
                                         Operation* completes) {
  ++accounts_[to].frame_balance;
  outbox_.send(to, {Header{{.handles = handles}, self_, kind, take_owed(to), refund_exponent_}, payload, completes});
}

Matcher& Messenger::matcher_for(const Envelope& envelope) {
  return is_message(envelope) ? user_messages_ : collective_messages_;
}

}  // namespace rondo::comm
