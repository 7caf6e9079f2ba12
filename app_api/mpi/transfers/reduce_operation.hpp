#pragma once

#include "app_api/mpi/objects/layout.hpp"

namespace rondo::mpi {

/// An MPI operation on packed items of one datatype.
class ReduceOperation {
 public:
  ReduceOperation(MPI_Op op, MPI_Datatype type);
  ReduceOperation(const ReduceOperation&) = delete;
  ReduceOperation& operator=(const ReduceOperation&) = delete;

  /// The result refers to this object.
  detail::Reduction reduction() const { return reduction_; }

 private:
  /// A program's function expects items as they lie in its memory, and leaves its result in the right-hand ones.
  static detail::Reduction::Apply apply_function;

  MPI_User_function* function_;
  MPI_Datatype type_;
  /// A predefined operation has no layout.
  Layout::Shared layout_;
  detail::Reduction reduction_{
      this, apply_function, {detail::OperatorId::by_address, reinterpret_cast<std::uintptr_t>(function_)}};
};

}  // namespace rondo::mpi
