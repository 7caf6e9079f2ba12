#pragma once

#include <memory>

#include "app_api/mpi/objects/call.hpp"

// A collective is written once, as a `start` that takes a `Caller` and returns the request under way.

namespace rondo::mpi {

/// Is the body of the blocking form.
template <class Start>
[[gnu::always_inline]] inline int run_collective(MPI_Comm comm, Start start,
                                                 const char* function = __builtin_FUNCTION()) {
  return call(comm, [&](Caller caller) { start(caller).complete(caller); }, function);
}

/// Is the body of the non-blocking form.
template <class Start>
[[gnu::always_inline]] inline int start_collective(MPI_Comm comm, MPI_Request* request, Start start,
                                                   const char* function = __builtin_FUNCTION()) {
  const auto body = [&](Caller caller) {
    require_pointer(request, "request");
    *request = session().requests.add(start(caller));
  };
  return call(comm, body, function);
}

/// Keeps `buffers` until the request that uses them has completed, and then calls their `finish`.
template <class Buffers>
RequestState finishing(MPI_Comm comm, std::shared_ptr<Buffers> buffers, Request request) {
  return {
      .comm = comm, .on_completion = [held = std::move(buffers)] { held->finish(); }, .request = std::move(request)};
}

}  // namespace rondo::mpi
