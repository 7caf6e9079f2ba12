#pragma once

#include <mpi.h>

#include <memory>
#include <optional>
#include <vector>

#include <rondo/buffer.hpp>
#include <rondo/reduction.hpp>

#include "comm/base/bytes.hpp"

namespace rondo::mpi {

/// MPI reckons with addresses as numbers, since a datatype may span several objects.
inline MPI_Aint address_of(const void* pointer) { return reinterpret_cast<MPI_Aint>(pointer); }
inline std::byte* pointer_to(MPI_Aint address) {
  return reinterpret_cast<std::byte*>(address);  // NOLINT(performance-no-int-to-ptr)
}

/// What a predefined datatype is, once it is packed.
struct Scalar {
  std::size_t size;
  /// What the other side of a transfer must agree with.
  detail::ElementType type;
  /// It returns a predefined operation, if that applies to the type.
  std::optional<detail::Reduction> (*reduction)(MPI_Op);
};

/// Where the bytes of one item of a datatype lie. It is a tree, so its size follows the description and not the data.
class Layout {
 public:
  using Shared = std::shared_ptr<const Layout>;

  struct Bounds {
    MPI_Aint lower = 0;
    MPI_Aint upper = 0;

    MPI_Aint extent() const { return upper - lower; }
  };

  /// `count` items, `stride` bytes apart.
  struct Part {
    Shared layout;
    MPI_Aint offset = 0;
    std::size_t count = 1;
    MPI_Aint stride = layout->extent();
  };

  Layout(const Scalar& scalar, std::size_t alignment);
  explicit Layout(std::vector<Part> parts);

  // These calls are for a layout that is not yet shared.

  /// Bounds that are fixed hold in every layout made from this one, wherever its other parts lie.
  void fix_bounds(std::optional<MPI_Aint> lower, std::optional<MPI_Aint> upper);
  /// Rounds the extent up as C does for a struct.
  void pad();
  /// The pairs of MPI_MINLOC need this, since they are reduced whole.
  void reduce_as(const Scalar& scalar) { scalar_ = &scalar; }

  std::size_t size() const { return size_; }
  Bounds bounds() const { return bounds_; }
  MPI_Aint extent() const { return bounds_.extent(); }
  /// Returns the bounds of the data itself, without padding or markers.
  Bounds true_bounds() const { return true_bounds_; }
  /// Returns null unless every element is of one predefined type.
  const Scalar* scalar() const { return scalar_; }
  /// Tells whether so many items lie in memory just as they would be packed.
  bool is_dense(std::size_t count) const { return is_dense(count, extent()); }

  void pack(MPI_Aint address, std::size_t count, std::byte* packed) const;
  /// The data may end within an item.
  void unpack(comm::ConstBytes packed, MPI_Aint address) const;
  /// Counts the predefined elements in so many packed bytes, unless these end within one.
  std::optional<std::size_t> elements_in(std::size_t bytes) const;
  /// Counts the packed bytes of so many predefined elements.
  std::size_t bytes_in(std::size_t elements) const;

 private:
  bool is_dense(std::size_t count, MPI_Aint stride) const {
    return gapless_ && (count <= 1 || stride == static_cast<MPI_Aint>(size_));
  }
  void take_bounds(const Part& part, bool is_first);
  void take_data(const Part& part);
  /// Calls `visit(address, bytes)` for each run of bytes, in packed order.
  template <class Visit>
  void walk(MPI_Aint address, std::size_t count, MPI_Aint stride, Visit& visit) const;

  /// Only the parts that hold data are kept.
  std::vector<Part> parts_;
  const Scalar* scalar_ = nullptr;
  std::size_t size_ = 0;
  std::size_t elements_ = 0;
  std::size_t alignment_ = 1;
  Bounds bounds_;
  Bounds true_bounds_;
  bool lower_is_fixed_ = false;
  bool upper_is_fixed_ = false;
  bool gapless_ = true;
};

}  // namespace rondo::mpi
