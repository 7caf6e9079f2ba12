#include "app_api/mpi/objects/request_state.hpp"

#include "app_api/mpi/objects/call.hpp"
#include "comm/api/internals.hpp"
#include "comm/messages/receive_mismatch.hpp"

namespace rondo::mpi {

void RequestState::settle(Caller caller) {
  if (!request.pending()) return;
  try {
    const Status message = request.wait(caller);
    if (first_peer) {
      outcome = status_of(message, *first_peer);
      data.unpack(message.bytes);
    }
    if (conclude) conclude();
  } catch (const Error& error) {
    if (const auto* misfit = dynamic_cast<const comm::ReceiveMismatch*>(&error))
      outcome = status_of(misfit->message, *first_peer);
    const MpiError refusal = current_refusal();
    throw MpiError(refusal.code, refusal.what(), comm);
  }
}

void RequestState::settle(MPI_Status* status, Caller caller) {
  try {
    settle(caller);
  } catch (...) {
    report(outcome, status);
    throw;
  }
  report(outcome, status);
}

void adopt_orphan(RequestState orphan) {
  if (orphan.conclude || (orphan.first_peer && orphan.data.is_copy())) {
    return session().orphans_with_data.push_back(std::move(orphan));
  }
  std::list<RequestState>& orphans = session().orphans;
  orphans.push_back(std::move(orphan));
  // They mostly complete in order, and a search of all would make a long run of sends quadratic.
  const auto is_done = [](const RequestState& pending) { return comm::Internals::is_done(pending.request); };
  if (is_done(orphans.back())) orphans.pop_back();
  while (!orphans.empty() && is_done(orphans.front())) orphans.pop_front();
}

void settle_orphans(Caller caller) {
  session().orphans_with_data.remove_if([](const RequestState& orphan) { return !orphan.request.pending(); });
  for (RequestState& orphan : session().orphans_with_data) {
    if (comm::Internals::is_done(orphan.request)) orphan.settle(caller);
  }
}

}  // namespace rondo::mpi
