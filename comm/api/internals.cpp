#include "comm/api/internals.hpp"

#include "comm/engine/context.hpp"

namespace rondo::comm {

const std::vector<ProcessId>& Internals::processes_of(const Communicator& communicator) {
  return communicator.context_->members();
}

std::string_view Internals::transport_to(const Communicator& communicator, int rank) {
  return communicator.context_->engine().router().transport_to(processes_of(communicator).at(rank)).name();
}

void Internals::connect_all_pairs(const Communicator& ranks) {
  if (const auto& connect = ranks.context_->engine().on_all_pairs()) connect(ranks);
}

ContextId Internals::new_context_id(const Communicator& any) { return any.context_->engine().new_context_id(); }

Communicator Internals::assemble(const Communicator& any, ContextId id, std::vector<ProcessId> members) {
  const auto rank = std::ranges::find(members, any.context_->engine().self()) - members.begin();
  return Communicator(any.context_->derive(id, std::move(members), rank));
}

Communicator Internals::internal_duplicate_of(const Communicator& communicator) {
  // No process makes so many communicators that their numbers reach this bit.
  constexpr std::uint64_t internal_bit = std::uint64_t{1} << 31;
  const ContextId id{static_cast<std::uint64_t>(communicator.context_->id()) | internal_bit};
  return assemble(communicator, id, processes_of(communicator));
}

bool Internals::is_done(const Request& request) { return !request.pending() || request.operation_->done(); }

}  // namespace rondo::comm
