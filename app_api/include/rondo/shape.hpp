#pragma once

#include <type_traits>

#include <rondo/accumulator.hpp>

namespace rondo {

/// The halo that particles with a shape of this order need.
constexpr int halo_for_shape(int order) { return order == 1 ? 2 : 3; }

namespace detail {

/// The Order + 1 weights of a B-spline whose middle lies a fraction `f` of a cell past its lowest place.
template <int Order>
KOKKOS_FUNCTION void spline_weights(double f, double* weights) {
  const double g = 1 - f;
  if constexpr (Order == 0) {
    weights[0] = 1;
  } else if constexpr (Order == 1) {
    weights[0] = g;
    weights[1] = f;
  } else if constexpr (Order == 2) {
    weights[0] = 0.5 * g * g;
    weights[1] = 0.5 + f * g;
    weights[2] = 0.5 * f * f;
  } else {
    weights[0] = g * g * g * (1.0 / 6);
    weights[1] = 2.0 / 3 - f * f * (1 - 0.5 * f);
    weights[2] = 2.0 / 3 - g * g * (1 - 0.5 * g);
    weights[3] = f * f * f * (1.0 / 6);
  }
}

/// With the function that `Sink::add` gives.
template <class Add>
KOKKOS_FORCEINLINE_FUNCTION void add_at_node(const Add& add, std::int64_t node, double amount) {
  add(node, amount);
}

template <class Add>
KOKKOS_FORCEINLINE_FUNCTION void add_at_node(const Add& add, std::int64_t node, Vec3 amount) {
  for (int component = 0; component < 3; ++component) add(3 * node + component, amount[component]);
}

}  // namespace detail

/// Ties a point to the Order + 1 nearest nodes along each axis, with B-spline weights. Order 1 is cloud in cell.
/// For use in kernels. The point must lie in this rank's cells, on a grid with `halo_for_shape(Order)`.
/// Interpolating a field that has changed since its halo was filled ends the run.
template <int Order>
class Shape {
  static_assert(Order >= 1 && Order <= 3, "a shape has order 1, 2 or 3");

 public:
  KOKKOS_FORCEINLINE_FUNCTION Shape(const Geometry& geometry, Vec3 point) {
    const Vec3 distance = geometry.in_cells(point);
    const Index3 cell = geometry.cell_of(point);
    for (int axis = 0; axis < 3; ++axis) {
      resolved_[axis] = geometry.resolved(axis);
      if (Order > 1 && !geometry.resolved(axis)) {
        nodes_[axis][0] = between_[axis][0] = 1;
        continue;
      }
      first_[axis] = Order == 2 ? static_cast<int>(distance[axis] + 0.5) - 1 : cell[axis] - Order / 2;  // NOLINT: >= 0
      const double fraction = distance[axis] - (Order - 1) / 2.0 - first_[axis];
      detail::spline_weights<Order>(fraction, nodes_[axis]);
      detail::spline_weights<Order - 1>(fraction, between_[axis]);
    }
  }

  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION std::remove_const_t<T> interpolate(const FieldView<T>& field) const {
    if (field.halo != nullptr) field.halo->check(reach());
    std::remove_const_t<T> value{};
    for_each_place<Centring::nodes, 0>(
        field.array.layout, 1, [&](std::int64_t offset, double share) { value += share * field.array.data[offset]; });
    return value;
  }

  /// Of a field on a Yee grid. Along the axes where a component is staggered, the order is one less (Galerkin).
  template <Centring centring>
  KOKKOS_FORCEINLINE_FUNCTION Vec3 interpolate(const FieldView<const Vec3>& field) const {
    if (field.halo != nullptr) field.halo->check(reach());
    Vec3 value;
    const Vec3* data = field.array.data;
    for_each_place<centring, 0>(field.array.layout, 1,
                                [&](std::int64_t at, double share) { value.x += share * data[at].x; });
    for_each_place<centring, 1>(field.array.layout, 1,
                                [&](std::int64_t at, double share) { value.y += share * data[at].y; });
    for_each_place<centring, 2>(field.array.layout, 1,
                                [&](std::int64_t at, double share) { value.z += share * data[at].z; });
    return value;
  }

  KOKKOS_FORCEINLINE_FUNCTION void deposit(const Sink<double>& sink, double amount) const {
    sink.add([&](const auto& add) { for_each_place<Centring::nodes, 0>(sink.layout(), amount, add); });
  }

  KOKKOS_FORCEINLINE_FUNCTION void deposit(const Sink<Vec3>& sink, Vec3 amount) const {
    sink.add([&](const auto& add) {
      for_each_place<Centring::nodes, 0>(
          sink.layout(), 1, [&](std::int64_t node, double share) { detail::add_at_node(add, node, share * amount); });
    });
  }

 private:
  KOKKOS_FORCEINLINE_FUNCTION Box reach() const {
    Box nodes{first_, first_};
    for (int axis = 0; axis < 3; ++axis) nodes.hi[axis] += resolved_[axis] ? Order + 1 : 1;
    return nodes;
  }

  template <Centring centring, int component, class Visit>
  KOKKOS_FORCEINLINE_FUNCTION void for_each_place(const detail::Layout& stored, double whole,
                                                  const Visit& visit) const {
    const auto along = [&](int axis, std::int64_t offset, double share, const auto& next) {
      const bool staggered = is_staggered(centring, component, axis);
      // At order 1 a fixed count is faster, so an axis that is not resolved has its one node twice.
      const int count = Order > 1 && !resolved_[axis] ? 1 : Order + (staggered ? 0 : 1);
      const std::int64_t stride = resolved_[axis] ? stored.stride(axis) : 0;
      for (int i = 0; i < count; ++i) next(offset + i * stride, share * (staggered ? between_ : nodes_)[axis][i]);
    };
    along(2, stored.offset(first_), whole, [&](std::int64_t plane, double of_plane) {
      along(1, plane, of_plane, [&](std::int64_t row, double of_row) { along(0, row, of_row, visit); });
    });
  }

  Index3 first_;
  bool resolved_[3]{};
  double nodes_[3][Order + 1]{};
  double between_[3][Order + 1]{};
};

}  // namespace rondo
