#include "comm/messages/messenger.hpp"

#include <algorithm>

namespace rondo::comm {
namespace {

constexpr std::size_t bytes_per_credit = 64;
/// As many as a header can return.
constexpr std::size_t most_credits = (1 << 24) - 1;

/// An empty message costs something too, since the receiver has to keep its envelope.
std::uint32_t credits_for(std::size_t bytes) { return (sizeof(Arrival) + bytes) / bytes_per_credit + 1; }

bool is_message(const Envelope& envelope) { return envelope.signature.call() == CallKind::message; }

Send& take_offered(std::unordered_map<Handle, Send*>& offered, Handle handle) {
  Send& send = *offered.at(handle);
  offered.erase(handle);
  return send;
}

}  // namespace

Messenger::Messenger(ProcessId self, std::size_t processes, const Settings& settings, Router& router, Pool& pool)
    : self_(self),
      settings_(settings),
      router_(router),
      pool_(pool),
      allowance_(std::min(settings.unmatched_limit_bytes / processes / bytes_per_credit, most_credits)),
      accounts_(processes),
      outbox_(router),
      user_messages_(processes),
      collective_messages_(processes) {}

void Messenger::start(Send& send, ProcessId to, const Envelope& envelope, SendMode mode) {
  const std::size_t bytes = send.data_.size();
  const bool eager = mode != SendMode::synchronous && is_short(to, bytes) && try_spend(to, bytes);
  const auto header = [&](FrameKind kind) { return Header{{.envelope = envelope}, self_, kind, take_owed(to)}; };
  ++accounts_[to].frame_balance;
  accounts_[to].message_balance += is_message(envelope) ? 1 : 0;
  if (eager) return outbox_.send(to, {header(FrameKind::eager), send.data_, &send});

  const bool readable = settings_.single_copy && router_.is_near(to);
  const std::uint64_t address = readable ? reinterpret_cast<std::uint64_t>(send.data_.data()) : 0;
  send.offer_ = {bytes, Handle{++handles_issued_}, address};
  offered_.emplace(send.offer_.send, &send);
  outbox_.send(to, {header(FrameKind::offer), std::as_bytes(std::span(&send.offer_, 1))});
}

void Messenger::start(Receive& receive) {
  Matcher& matcher = matcher_for(receive.selector_.envelope);
  if (const std::unique_ptr<Arrival> arrival{matcher.find_arrival(receive.selector_)}) {
    match(receive, arrival->header, arrival->payload);
  } else {
    matcher.post(receive);
  }
}

std::optional<Status> Messenger::probe(const Selector& selector) {
  const Arrival* arrival = matcher_for(selector.envelope).find_arrival(selector);
  if (arrival == nullptr) return std::nullopt;
  const Header& header = arrival->header;
  return Status{header.envelope.source, header.envelope.tag, arrival->message_bytes()};
}

void Messenger::deliver(const Header& header, ConstBytes payload) {
  Account& account = accounts_[header.sender];
  account.spent -= header.credits;
  // The pieces of a message count as one frame, with the last of them.
  if (header.kind != FrameKind::data || payload.size() == destination(header).size()) --account.frame_balance;
  switch (header.kind) {
    case FrameKind::eager:
    case FrameKind::offer: return arrive(header, payload);
    case FrameKind::taken: return take_offered(offered_, header.handles.send).mark_done();
    case FrameKind::accept: {
      Send& send = take_offered(offered_, header.handles.send);
      return answer(header.sender, FrameKind::data, header.handles, send.data_, &send);
    }
    case FrameKind::data: return receive_piece(header.handles.receive, payload);
    case FrameKind::credit: return;
  }
}

Bytes Messenger::destination(const Header& header) {
  const Receive& receive = *streaming_.at(header.handles.receive);
  return receive.buffer_.first(receive.message_bytes_).subspan(receive.streamed_bytes_);
}

void Messenger::arrive(const Header& header, ConstBytes payload) {
  accounts_[header.sender].message_balance -= is_message(header.envelope) ? 1 : 0;
  Matcher& matcher = matcher_for(header.envelope);
  if (Receive* receive = matcher.take_receive(header.sender, header.envelope)) return match(*receive, header, payload);

  std::unique_ptr<Arrival> arrival(new (pool_) Arrival);
  arrival->header = header;
  arrival->storage = pool_.bytes(payload.size());
  arrival->payload = {arrival->storage.get(), payload.size()};
  move_bytes(payload, arrival->storage.get());
  matcher.keep(std::move(arrival));
}

void Messenger::match(Receive& receive, const Header& header, ConstBytes payload) {
  if (header.kind == FrameKind::offer) return fetch(receive, header, Offer::in(payload));
  if (const auto place = receive.accept(header.envelope, payload.size())) move_bytes(payload, place->data());
  receive.mark_done();
  refund(header.sender, payload.size());
}

void Messenger::fetch(Receive& receive, const Header& header, const Offer& offer) {
  const Bytes place = receive.accept(header.envelope, offer.bytes).value_or(Bytes{});
  if (place.empty() || (offer.address != 0 && router_.shm().try_read(header.sender, offer.address, place))) {
    // The receive is not done until the answer has left: its caller might otherwise never return to send it.
    return answer(header.sender, FrameKind::taken, {offer.send, {}}, {}, &receive);
  }
  const Handle handle{++handles_issued_};
  streaming_.emplace(handle, &receive);
  answer(header.sender, FrameKind::accept, {offer.send, handle}, {}, nullptr);
}

void Messenger::receive_piece(Handle handle, ConstBytes piece) {
  Receive& receive = *streaming_.at(handle);
  move_bytes(piece, receive.buffer_.data() + receive.streamed_bytes_);
  receive.streamed_bytes_ += piece.size();
  if (receive.streamed_bytes_ < receive.message_bytes_) return;
  streaming_.erase(handle);
  receive.mark_done();
}

bool Messenger::is_short(ProcessId to, std::size_t bytes) {
  return bytes <= (settings_.eager_limit_bytes ? *settings_.eager_limit_bytes : router_.sizes(to).eager_bytes);
}

bool Messenger::try_spend(ProcessId peer, std::size_t bytes) {
  const std::uint32_t cost = credits_for(bytes);
  const auto can_afford = [&] { return accounts_[peer].spent + cost <= allowance_; };
  // A rank that only sends has had no other reason to look for refunds.
  if (!can_afford()) progress(Polling::quick);
  if (!can_afford()) return false;
  accounts_[peer].spent += cost;
  return true;
}

void Messenger::refund(ProcessId peer, std::size_t bytes) {
  Account& account = accounts_[peer];
  account.owed += credits_for(bytes);
  if (account.owed >= allowance_ / 4) answer(peer, FrameKind::credit, {}, {}, nullptr);
}

std::uint32_t Messenger::take_owed(ProcessId peer) { return std::exchange(accounts_[peer].owed, 0); }

void Messenger::answer(ProcessId to, FrameKind kind, Header::Handles handles, ConstBytes payload,
                       Operation* completes) {
  ++accounts_[to].frame_balance;
  outbox_.send(to, {{{.handles = handles}, self_, kind, take_owed(to)}, payload, completes});
}

Matcher& Messenger::matcher_for(const Envelope& envelope) {
  return is_message(envelope) ? user_messages_ : collective_messages_;
}

}  // namespace rondo::comm
