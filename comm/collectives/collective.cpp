#include "comm/collectives/collective.hpp"

#include "comm/collectives/broadcasts.hpp"

namespace rondo::comm {
namespace {

/// These use no shared buffer, and the set-up would make them wait for ranks that are not neighbours.
bool is_among_neighbours(CallKind call) {
  return call == CallKind::neighbour_allgather || call == CallKind::neighbour_alltoall ||
         call == CallKind::neighbour_alltoallv;
}

}  // namespace

Pool& pool_of(Collective& collective) { return collective.engine().pool(); }

Collective::Collective(std::shared_ptr<Context> context, Signature signature, Caller caller)
    : BackgroundOperation(context->engine().messenger()),
      context_(std::move(context)),
      signature_(signature),
      caller_(caller),
      sequence_(context_->start_collective()),
      hierarchy_(&context_->hierarchy()) {}

void Collective::start(Task algorithm) {
  const bool can_begin = context_->is_turn_of(sequence_) && context_->is_set_up();
  task_ = can_begin ? std::move(algorithm) : in_turn(*this, std::move(algorithm));
  task_.start();
  note_if_ended();
  if (!done()) engine().adopt(*this);
}

Task Collective::in_turn(Collective& self, Task algorithm) {
  Context& context = *self.context_;
  co_await self.until([&] { return context.is_turn_of(self.sequence_); }, [] {}, Turn{});
  if (!context.is_set_up() && !is_among_neighbours(self.signature_.call())) co_await set_up(self);
  co_await algorithm;
}

Task Collective::set_up(Collective& self) {
  Context& context = *self.context_;
  self.is_setting_up_ = true;
  if (!context.knows_hosts()) {
    // The first process that a host ran serves as its name.
    const int name = static_cast<int>(self.engine().router().shm().node().process_at(0));
    std::vector<int> names(self.size());
    Task gathering = allgather(self, payload_of(name), Incoming::equal(ReceiveView(names).bytes, self.size()));
    co_await gathering;
    context.set_hosts(HostMap::of(names));
  }
  if (const std::vector<int>& ranks = self.hierarchy().local_ranks(); ranks.size() > 1) {
    // The place of the buffer passes down a binary tree.
    const int place = self.hierarchy().local_rank();
    Segment segment = place == 0 ? context.allocate_shared_buffer() : Segment{};
    if (place > 0) co_await receive_from(self, ReceiveView(segment).bytes, ranks[(place - 1) / 2]);
    for (int child = 2 * place + 1; child <= 2 * place + 2 && child < std::ssize(ranks); ++child) {
      co_await send_to(self, payload_of(segment), ranks[child]);
    }
    context.attach_shared_buffer(segment);
  }
  self.is_setting_up_ = false;
}

Task Collective::flatten(Collective& self) {
  co_await self.round();
  self.hierarchy_ = &self.flat_hierarchy();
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
  if (const auto* sender = std::get_if<Sender>(&awaited_)) {
    const Selector selector = context_->selector(signature_of_messages(), sender->rank, tag_for(Subtag::main));
    wait_state = selector.wait_state("receive", messenger());
  }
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
  const Envelope envelope = context_->envelope(signature_of_messages(), tag_for(subtag));
  return Transfer(new (engine().pool()) Send(engine().messenger(), context_->members()[to], envelope, data, mode));
}

Transfer Collective::receive(Bytes buffer, int from, Subtag subtag) {
  const Selector selector = context_->selector(signature_of_messages(), from, tag_for(subtag));
  return Transfer(new (engine().pool()) Receive(engine().messenger(), selector, buffer, rank(), caller_));
}

std::optional<Status> Collective::probe(Subtag subtag, int from) {
  return engine().messenger().probe(context_->selector(signature_, from, tag_for(subtag)));
}

void Collective::check_round() const {
  const CollectiveBuffer* buffer = shared_buffer();
  for (int other = 0; buffer != nullptr && other < hierarchy_->local_size(); ++other) {
    const Signature theirs = buffer->signature_of(other);
    if (!signature_.agrees_with(theirs))
      throw_mismatch(rank(), signature_, caller_, hierarchy_->local_ranks()[other], theirs);
  }
}

int Collective::tag_for(Subtag subtag) const {
  return static_cast<int>(sequence_ % (1 << 29)) * 4 + (is_setting_up_ ? 2 : 0) + static_cast<int>(subtag);
}

Signature Collective::signature_of_messages() const {
  // The set-up must succeed even for ranks in different calls, so that the first round shows each of them the mismatch.
  return is_setting_up_ ? Signature(CallKind::barrier) : signature_;
}

}  // namespace rondo::comm
