#pragma once

#include <type_traits>

#include <rondo/field.hpp>

namespace rondo {

/// What a kernel captures to deposit into an Accumulator.
template <class T>
struct Sink {
  static constexpr int width = std::is_same_v<T, Vec3> ? 3 : 1;

  /// Calls `terms(add)`, which may call `add(place, amount)` for any stored nodes. The place is a node's offset in
  /// `box`, times `width`, plus the component.
  template <class Terms>
  KOKKOS_FUNCTION void add(const Terms& terms) const {
    double* const sums = data;
    const double r = rounder;
    if (concurrent) {
      terms([=](std::int64_t place, double amount) { Kokkos::atomic_add(sums + place, (amount + r) - r); });
    } else if (r != 0) {
      terms([=](std::int64_t place, double amount) { sums[place] += (amount + r) - r; });
    } else {
      terms([=](std::int64_t place, double amount) { sums[place] += amount; });
    }
  }

  double* data = nullptr;
  Box box{};
  double rounder = 0;
  bool concurrent = false;
};

/// Gathers amounts, such as charges, into a density of doubles or Vec3. Every deposit passes through one, so how
/// additions meet is decided here alone. On a reproducible grid it rounds each amount so that no sum is rounded.
///
///     Accumulator sum(density, cell_bound(particles, amount));
///     ...kernels that deposit into sum.sink()...
///     sum.finish();
template <class T>
class Accumulator {
 public:
  /// Clears the field, which must outlive the accumulator. `cell_bound` is the same on every rank, and at least the
  /// total size of the amounts that come from any one cell. Only a reproducible grid needs it.
  Accumulator(Field<T>& density, double cell_bound, Centring centring = Centring::nodes);

  Sink<T> sink() const;

  /// Leaves the amount per volume on the rank's own nodes, whichever rank deposited it. What fell beyond a wall is
  /// mirrored back in. Collective.
  void finish();

 private:
  Field<T>& density_;
  double rounder_;
  Centring centring_;
};

}  // namespace rondo
