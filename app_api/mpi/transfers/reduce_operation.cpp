#include "app_api/mpi/transfers/reduce_operation.hpp"

#include "app_api/mpi/objects/session.hpp"

namespace rondo::mpi {
namespace {

/// Packed items, laid out again as a program has them.
class UnpackedItems {
 public:
  UnpackedItems(const Layout& layout, comm::ConstBytes packed) {
    constexpr MPI_Aint alignment = alignof(std::max_align_t);
    const MPI_Aint last = static_cast<MPI_Aint>(packed.size() / layout.size() - 1) * layout.extent();
    // The padding counts too, since a function may assign whole structs.
    const MPI_Aint lowest = std::min(layout.true_bounds().lower, layout.bounds().lower) + std::min<MPI_Aint>(last, 0);
    const MPI_Aint highest = std::max(layout.true_bounds().upper, layout.bounds().upper) + std::max<MPI_Aint>(last, 0);
    const MPI_Aint start = lowest & -alignment;
    storage_.resize(highest - start);
    address_ = address_of(storage_.data()) - start;
    layout.unpack(packed, address_);
  }

  MPI_Aint address() const { return address_; }

 private:
  std::vector<std::byte> storage_;
  MPI_Aint address_;
};

}  // namespace

ReduceOperation::ReduceOperation(MPI_Op op, MPI_Datatype type) : function_(get(op).function), type_(type) {
  const Datatype& datatype = get(type);
  if (function_ != nullptr) {
    layout_ = datatype.layout;
    return;
  }
  const Scalar* scalar = datatype.layout->scalar();
  const std::optional<detail::Reduction> predefined = scalar != nullptr ? scalar->reduction(op) : std::nullopt;
  if (!predefined) {
    refuse(MPI_ERR_OP, "this predefined operation does not apply to {}",
           datatype.name.empty() ? "this datatype" : datatype.name);
  }
  reduction_ = predefined->with_id({static_cast<detail::OperatorId::Kind>(number_of(op))});
}

void ReduceOperation::apply_function(const void* op, const std::byte* left, const std::byte* right, std::byte* out,
                                     std::size_t bytes) {
  if (bytes == 0) return;
  const ReduceOperation& self = *static_cast<const ReduceOperation*>(op);
  const Layout& layout = *self.layout_;
  const UnpackedItems in(layout, {left, bytes});
  const UnpackedItems in_out(layout, {right, bytes});
  int count = bytes / layout.size();
  MPI_Datatype type = self.type_;
  self.function_(pointer_to(in.address()), pointer_to(in_out.address()), &count, &type);
  layout.pack(in_out.address(), bytes / layout.size(), out);
}

}  // namespace rondo::mpi
