#include "app_api/mpi/objects/request_state.hpp"

#include "app_api/mpi/objects/call.hpp"
#include "comm/api/internals.hpp"
#include "comm/messages/receive_mismatch.hpp"

namespace rondo::mpi {

void RequestState::complete(Caller caller) {
  if (!request.pending()) return;
  try {
    const Status message = request.wait(caller);
    if (first_peer) {
      outcome = status_of(message, *first_peer);
      data.unpack(message.bytes);
    }
    if (on_completion) on_completion();
  } catch (const Error& error) {
    if (const auto* mismatch = dynamic_cast<const comm::ReceiveMismatch*>(&error))
      outcome = status_of(mismatch->message, *first_peer);
    const MpiError failure = current_error();
    throw MpiError(failure.code, failure.what(), comm);
  }
}

void RequestState::complete(MPI_Status* status, Caller caller) {
  try {
    complete(caller);
  } catch (...) {
    report(outcome, status);
    throw;
  }
  report(outcome, status);
}

void detach_request(RequestState state) {
  if (state.on_completion || (state.first_peer && state.data.is_copy())) {
    return session().detached_with_data.push_back(std::move(state));
  }
  std::list<RequestState>& detached = session().detached;
  detached.push_back(std::move(state));
  // Requests mostly complete in order, and a search of all would make a long run of sends quadratic.
  const auto is_done = [](const RequestState& pending) { return comm::Internals::is_done(pending.request); };
  if (is_done(detached.back())) detached.pop_back();
  while (!detached.empty() && is_done(detached.front())) detached.pop_front();
}

void complete_detached(Caller caller) {
  session().detached_with_data.remove_if([](const RequestState& state) { return !state.request.pending(); });
  for (RequestState& state : session().detached_with_data) {
    if (comm::Internals::is_done(state.request)) state.complete(caller);
  }
}

}  // namespace rondo::mpi
