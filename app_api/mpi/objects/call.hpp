#pragma once

#include <concepts>
#include <string_view>

#include "app_api/mpi/objects/session.hpp"

namespace rondo::mpi {

/// Returns the exception that is being handled, with its MPI class.
MpiError current_error();
/// Gives an error to its handler and, unless that ends the job, returns its code. The handler is that of `comm` unless
/// one is `chosen`.
int raise_error(const MpiError& failure, MPI_Comm comm, const char* function, Caller caller,
                MPI_Errhandler chosen = MPI_ERRHANDLER_NULL);
[[noreturn]] void end_job(const std::string& reason);

/// Is the body of an MPI function: runs `body`, which takes a `Caller` if it communicates, and gives what it throws to
/// the error handler of `comm`. Being inlined, it sees that function's return address.
template <class Body>
[[gnu::always_inline]] inline int call(MPI_Comm comm, Body body, const char* function = __builtin_FUNCTION()) {
  const Caller caller(__builtin_return_address(0));
  try {
    if constexpr (std::invocable<Body, Caller>) {
      body(caller);
      // From what this call has told it, the program may conclude that a receive which it freed is complete.
      if (open_session != nullptr && !open_session->detached_with_data.empty()) complete_detached(caller);
    } else {
      body();
    }
    return MPI_SUCCESS;
  } catch (const std::exception&) {
    return raise_error(current_error(), comm, function, caller);
  }
}

template <class Body>
[[gnu::always_inline]] inline int call(Body body, const char* function = __builtin_FUNCTION()) {
  return call(MPI_COMM_WORLD, body, function);
}

/// Gives a program as much of a text as fits in its buffer, with a closing null, and returns the length of that.
inline int copy_text(std::string_view text, char* buffer, std::size_t room) {
  const std::size_t length = text.copy(buffer, room - 1);
  buffer[length] = '\0';
  return static_cast<int>(length);
}

}  // namespace rondo::mpi
