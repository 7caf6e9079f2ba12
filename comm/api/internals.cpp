#include "comm/api/internals.hpp"

#include "comm/engine/context.hpp"

namespace rondo::comm {
namespace {

// No process makes so many communicators that their numbers reach these bits.
constexpr std::uint64_t internal_bit = std::uint64_t{1} << 31;
constexpr std::uint64_t first_part_bit = std::uint64_t{1} << 30;
constexpr std::uint64_t second_part_bit = std::uint64_t{1} << 29;

ContextId marked(ContextId id, std::uint64_t bit) { return ContextId{static_cast<std::uint64_t>(id) | bit}; }

}  // namespace

std::vector<ProcessId> Internals::processes_of(const Communicator& communicator) {
  return communicator.context_->members().list().expand();
}

ProcessId Internals::process_of(const Communicator& communicator, int rank) {
  communicator.context_->check_rank(rank, "rank", Caller::current());
  return communicator.context_->members()[rank];
}

std::string_view Internals::transport_to(const Communicator& communicator, int rank) {
  return communicator.context_->engine().router().transport_to(process_of(communicator, rank)).name();
}

void Internals::connect_all_pairs(const Communicator& ranks) {
  Context& context = *ranks.context_;
  if (!context.claim_ring()) return;
  DeferredRing& ring = *context.engine().deferred_ring();
  if (ring.has_connected_world || !ring.connected.insert(context.members().list()).second) return;
  ring.run(ranks);
  ring.has_connected_world = ranks.size() == ring.world.size;
}

void Internals::on_long_wait(const Communicator& any, std::function<bool()> task) {
  any.context_->engine().on_long_wait() = std::move(task);
}

ContextId Internals::new_context_id(const Communicator& any) { return any.context_->engine().new_context_id(); }

Communicator Internals::assemble(const Communicator& any, ContextId id, const std::vector<ProcessId>& members) {
  const auto rank = std::ranges::find(members, any.context_->engine().self()) - members.begin();
  return Communicator(any.context_->derive(id, members, rank));
}

Communicator Internals::internal_duplicate_of(const Communicator& communicator) {
  const Context& context = *communicator.context_;
  return Communicator(context.derive(marked(context.id(), internal_bit), context.members(), context.rank()));
}

Communicator Internals::part_of(const Communicator& whole, const std::vector<ProcessId>& members) {
  const std::uint64_t bit = members.front() == process_of(whole, 0) ? first_part_bit : second_part_bit;
  return assemble(whole, marked(whole.context_->id(), bit), members);
}

bool Internals::is_done(const Request& request) { return !request.pending() || request.operation_->done(); }

}  // namespace rondo::comm
