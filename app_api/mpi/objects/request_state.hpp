#pragma once

#include <functional>

#include <rondo/request.hpp>

#include "app_api/mpi/objects/message_buffer.hpp"

namespace rondo::mpi {

inline constexpr MPI_Status empty_status{MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_SUCCESS, 0, 0};
inline constexpr MPI_Status proc_null_status{MPI_PROC_NULL, MPI_ANY_TAG, MPI_SUCCESS, 0, 0};

inline MPI_Status status_of(const Status& message, int first_peer) {
  return {message.source - first_peer, message.tag, MPI_SUCCESS, 0, message.bytes};
}

/// Leaves MPI_ERROR alone, as all calls must but those that complete several requests.
inline void report(const MPI_Status& outcome, MPI_Status* status) {
  if (status == MPI_STATUS_IGNORE) return;
  const int error = status->MPI_ERROR;
  *status = outcome;
  status->MPI_ERROR = error;
}

/// Reports on a request that is null or inactive. The standard's empty status includes MPI_ERROR.
inline void report_empty(MPI_Status* status) {
  if (status != MPI_STATUS_IGNORE) *status = empty_status;
}

inline std::uint64_t requests_started = 0;

/// What an MPI_Request stands for.
struct RequestState {
  MPI_Comm comm = MPI_COMM_NULL;
  /// Only a receive has this, which is `Comm::first_peer`.
  std::optional<int> first_peer = std::nullopt;
  MessageBuffer data = {};
  /// Only a persistent request has this.
  std::function<void(RequestState&, Caller)> restart = {};
  /// What is left to do when the operation has completed.
  std::function<void()> on_completion = {};
  MPI_Status outcome = empty_status;
  /// It is false while a persistent request waits to be started.
  bool active = true;
  std::uint64_t starting_order = requests_started++;
  /// The request comes last, so that it ends before the buffers that it uses.
  Request request = {};

  /// Waits for the operation, and hands its data to the program. It may be called again.
  void complete(Caller caller);
  /// This form also reports the outcome, even if it is a failure.
  void complete(MPI_Status* status, Caller caller);
};

/// What an MPI_Message stands for: a message that is already on its way into a buffer of Rondo's.
struct MatchedMessage {
  MPI_Comm comm;
  int first_peer;
  std::shared_ptr<std::vector<std::byte>> bytes;
  Request request;
};

/// Keeps a request that the program has no handle to, until it completes.
void detach_request(RequestState state);
/// Hands the program the data of the detached requests that have completed.
void complete_detached(Caller caller);

}  // namespace rondo::mpi
