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

/// Empty for a predefined key.
using AttributeKey = std::variant<std::monostate, AttributeCallbacks<MPI_Comm>, AttributeCallbacks<MPI_Datatype>>;

// These call the keepers, as duplicating and freeing must.

/// If a keeper fails, the copies that were made are deleted again.
template <class Handle>
void copy_attributes(Handle from, Handle to);
template <class Handle>
void delete_attributes(Handle handle);

}  // namespace rondo::mpi
