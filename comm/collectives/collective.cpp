#include "comm/collectives/collective.hpp"

#include "comm/collectives/movement.hpp"

namespace rondo::comm {

Pool& pool_of(Collective& collective) { return collective.engine().pool(); }

Collective::Collective(std::shared_ptr<Context> context, Signature signature, Caller caller)
    : BackgroundOperation(context->engine().messenger()),
      context_(std::move(context)),
      signature_(signature),
      caller_(caller),
      sequence_(context_->start_collective()) {}

void Collective::start(Task algorithm) {
  const bool can_begin = context_->is_turn_of(sequence_) && !context_->needs_shared_buffer();
  task_ = can_begin ? std::move(algorithm) : in_turn(*this, std::move(algorithm));
  task_.start();
  note_if_ended();
  if (!done()) engine().adopt(*this);
}

Task Collective::in_turn(Collective& self, Task algorithm) {
  Context& context = *self.context_;
  co_await self.until([&] { return context.is_turn_of(self.sequence_); }, [] {}, Turn{});
  if (context.needs_shared_buffer()) {
    Segment segment = self.rank() == 0 ? context.allocate_shared_buffer() : Segment{};
    co_await broadcast_down_tree(self, std::as_writable_bytes(std::span(&segment, 1)), 0, Subtag::buffer_setup);
    context.attach_shared_buffer(segment);
  }
  co_await algorithm;
}

bool Collective::advance() {
  if (!suspended_.holds(suspended_.condition)) return background_work_ && background_work_();
  suspended_.step.resume();
  note_if_ended();
  return true;
}

void Collective::announce_sleep() {
  if (shared_buffer() != nullptr) shared_buffer()->ask_to_be_woken();
}

void Collective::note_if_ended() {
  if (!task_.done()) return;
  context_->finish_collective();
  mark_done();
}

WaitState Collective::wait_state() const {
  WaitState wait_state;
  if (const auto* transfer = std::get_if<const Operation*>(&awaited_)) wait_state = (*transfer)->wait_state();
  if (std::holds_alternative<Round>(awaited_))
    wait_state.unblock_conditions.push_back({.processes = shared_buffer()->missing_members()});
  if (std::holds_alternative<std::monostate>(awaited_)) wait_state.unblock_conditions.emplace_back();
  // Waiting for its turn adds no condition, since the collective ahead of it reports its own.
  wait_state.call = signature_.describe();
  wait_state.collective = {context_->id(), sequence_, signature_};
  return wait_state;
}

Status Collective::result() const {
  task_.rethrow_failure();
  return {};
}

Transfer Collective::send(ConstBytes data, int to, Subtag subtag, SendMode mode) {
  const Envelope envelope = context_->envelope(signature_for(subtag), tag_for(subtag));
  return Transfer(new (engine().pool()) Send(engine().messenger(), context_->members()[to], envelope, data, mode));
}

Transfer Collective::receive(Bytes buffer, int from, Subtag subtag) {
  const Selector selector = context_->selector(signature_for(subtag), from, tag_for(subtag));
  return Transfer(new (engine().pool()) Receive(engine().messenger(), selector, buffer, rank(), caller_));
}

std::optional<Status> Collective::probe(Subtag subtag) {
  return engine().messenger().probe(context_->selector(signature_, any_source, tag_for(subtag)));
}

void Collective::check_round() const {
  for (int other = 0; other < size(); ++other) {
    const Signature theirs = shared_buffer()->signature_of(other);
    if (!signature_.agrees_with(theirs)) throw_mismatch(rank(), signature_, caller_, other, theirs);
  }
}

int Collective::tag_for(Subtag subtag) const {
  return static_cast<int>(sequence_ % (1 << 29)) * 4 + static_cast<int>(subtag);
}

Signature Collective::signature_for(Subtag subtag) const {
  // The set-up must succeed even for ranks in different calls, so that the first round shows each of them the mismatch.
  return subtag == Subtag::buffer_setup ? Signature(CallKind::barrier) : signature_;
}

}  // namespace rondo::comm
