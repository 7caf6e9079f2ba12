#pragma once

#include <fmt/format.h>
#include <mpi.h>

#include <rondo/error.hpp>

namespace rondo::mpi {

/// An error with its MPI class.
class MpiError : public Error {
 public:
  MpiError(int error_class, const std::string& text, MPI_Comm concerned = MPI_COMM_NULL)
      : Error(text), code(error_class), comm(concerned) {}

  int code;
  /// If set, its error handler applies, whichever communicator the call was given.
  MPI_Comm comm;
};

/// The values are copies, so that callers can keep theirs in registers.
template <class... Values>
[[noreturn, gnu::cold, gnu::noinline]] void refuse(int code, fmt::format_string<Values...> reason, Values... values) {
  throw MpiError(code, fmt::format(reason, std::move(values)...));
}

inline std::size_t checked_count(MPI_Count count) {
  if (count < 0) refuse(MPI_ERR_COUNT, "the count {} is negative", count);
  return count;
}

// A call makes these checks before it changes anything. `name` is the standard's for the argument.

template <class T>
void require_pointer(T* pointer, const char* name) {
  if (pointer == nullptr) refuse(MPI_ERR_ARG, "the argument {} is a null pointer", name);
}

/// An array of no elements may be null.
template <class T>
void require_array(T* array, MPI_Count count, const char* name) {
  if (count > 0) require_pointer(array, name);
}

}  // namespace rondo::mpi
