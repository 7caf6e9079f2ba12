#pragma once

#include <type_traits>

#include <rondo/field.hpp>

namespace rondo {

/// Gathers amounts, such as charges, into a density. Every deposit passes through one, so how concurrent additions
/// meet is decided here alone.
///
///     Accumulator sum(density);
///     ...kernels that deposit into sum.sink()...
///     sum.finish();
class Accumulator {
 public:
  /// What a kernel captures.
  class Sink {
   public:
    KOKKOS_FUNCTION const Box& box() const { return amounts_.box; }

    /// Calls `terms(add)`, which may call `add(offset, amount)` for any nodes, by their offset in `box`.
    template <class Terms>
    KOKKOS_FUNCTION void add(const Terms& terms) const {
      if (concurrent_) {
        terms([&](std::int64_t offset, double amount) { Kokkos::atomic_add(amounts_.data + offset, amount); });
      } else {
        terms([&](std::int64_t offset, double amount) { amounts_.data[offset] += amount; });
      }
    }

   private:
    friend Accumulator;
    Sink(FieldView<double> amounts, bool concurrent) : amounts_(amounts), concurrent_(concurrent) {}

    FieldView<double> amounts_;
    bool concurrent_;
  };

  /// Clears the field, which must outlive the accumulator.
  explicit Accumulator(Field<double>& density);

  Sink sink() const;

  /// Leaves the amount per volume on the rank's own nodes, whichever rank deposited it. Collective.
  void finish();

 private:
  Field<double>& density_;
};

/// Ties a point to the corners of its cell with linear weights (cloud in cell). For use in kernels.
/// The point must lie in the domain, and its cell's corners among the rank's stored nodes.
class LinearShape {
 public:
  KOKKOS_FUNCTION LinearShape(const Geometry& geometry, Vec3 point)
      : cell_(geometry.cell_of(point)), fraction_(geometry.in_cells(point)) {
    for (int axis = 0; axis < 3; ++axis) fraction_[axis] -= cell_[axis];
  }

  template <class T>
  KOKKOS_FUNCTION std::remove_const_t<T> interpolate(const FieldView<T>& field) const {
    std::remove_const_t<T> value{};
    for_each_corner(field.box, 1, [&](std::int64_t offset, double share) { value += share * field.data[offset]; });
    return value;
  }

  KOKKOS_FUNCTION void deposit(const Accumulator::Sink& sink, double amount) const {
    sink.add([&](const auto& add) { for_each_corner(sink.box(), amount, add); });
  }

 private:
  template <class Visit>
  KOKKOS_FUNCTION void for_each_corner(const Box& stored, double whole, const Visit& visit) const {
    // Along an axis that is not resolved, both corners are its one node.
    const std::int64_t row = stored.extent(0);
    const std::int64_t next_x = stored.extent(0) > 1 ? 1 : 0;
    const std::int64_t next_y = stored.extent(1) > 1 ? row : 0;
    const std::int64_t next_z = stored.extent(2) > 1 ? row * stored.extent(1) : 0;
    const auto edge = [&](std::int64_t offset, double share) {
      visit(offset, share * (1 - fraction_.x));
      visit(offset + next_x, share * fraction_.x);
    };
    const auto face = [&](std::int64_t offset, double share) {
      edge(offset, share * (1 - fraction_.y));
      edge(offset + next_y, share * fraction_.y);
    };
    face(stored.offset(cell_), whole * (1 - fraction_.z));
    face(stored.offset(cell_) + next_z, whole * fraction_.z);
  }

  Index3 cell_;
  Vec3 fraction_;
};

}  // namespace rondo
