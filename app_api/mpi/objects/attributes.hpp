#pragma once

#include <mpi.h>

#include <variant>

namespace rondo::mpi {

struct Attribute {
  int key;
  void* value;
};

/// The program's own functions for the attributes of one key. `Handle` is MPI_Comm or MPI_Datatype.
template <class Handle>
struct AttributeCallbacks {
  int (*copy)(Handle, int, void*, void*, void*, int*);
  int (*remove)(Handle, int, void*, void*);
  void* state;
};

/// A predefined key holds `std::monostate`.
using AttributeKey = std::variant<std::monostate, AttributeCallbacks<MPI_Comm>, AttributeCallbacks<MPI_Datatype>>;

}  // namespace rondo::mpi
