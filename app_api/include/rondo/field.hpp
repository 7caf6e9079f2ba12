#pragma once

#include <string>
#include <type_traits>
#include <utility>

#include <rondo/grid.hpp>
#include <rondo/kernel.hpp>
#include <rondo/profile.hpp>

namespace rondo {

/// What a kernel captures to reach a field's stored nodes by their global index. It owns nothing.
template <class T>
struct FieldView {
  T* data = nullptr;
  Box box{};

  KOKKOS_FUNCTION T& operator()(Index3 node) const { return data[box.offset(node)]; }
};

/// A value at each node of a grid, which starts as zero.
template <class T>
class Field {
  static_assert(std::is_same_v<T, double> || std::is_same_v<T, Vec3>, "a field holds double or Vec3");

 public:
  Field(Grid grid, const std::string& name)
      : grid_(std::move(grid)), values_(allocate<T>(name, grid_.stored_nodes().size())) {
    clear();
  }

  /// Starts as the profile at time 0, on the rank's own nodes.
  Field(Grid grid, const std::string& name, const Profile& profile)
    requires std::is_same_v<T, double>
      : Field(std::move(grid), name) {
    const auto host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), values_);
    const FieldView<T> values{host.data(), grid_.stored_nodes()};
    const Box nodes = grid_.nodes();
    for (std::int64_t i = 0; i < nodes.size(); ++i) {
      const Index3 node = nodes.at(i);
      values(node) = profile(grid_.geometry().position(node));
    }
    Kokkos::deep_copy(values_, host);
  }

  Field(Field&&) noexcept = default;
  Field& operator=(Field&&) noexcept = default;

  const Grid& grid() const { return grid_; }
  std::string name() const { return values_.label(); }

  FieldView<T> view() { return {values_.data(), grid_.stored_nodes()}; }
  FieldView<const T> view() const { return {values_.data(), grid_.stored_nodes()}; }

  /// Zeroes the nodes and the halo.
  void clear() { Kokkos::deep_copy(values_, T{}); }

  /// Copies into the halo the nodes that it mirrors. The part beyond a wall is left alone. Collective.
  void fill_halo() { grid_.fill_halo(patch()); }
  /// Adds the halo to the nodes that it mirrors. The part beyond a wall is ignored. Collective.
  void sum_halo() { grid_.sum_halo(patch()); }

 private:
  friend class Fft;

  detail::Patch patch() const {
    return {reinterpret_cast<double*>(values_.data()), grid_.stored_nodes(), std::is_same_v<T, Vec3> ? 3 : 1};
  }

  Grid grid_;
  Storage<T> values_;
};

/// The integral over the domain of the kernel `integrand(Index3 node)`, with half weight on wall nodes. Collective.
template <class Integrand>
double integrate(const Grid& grid, const Integrand& integrand) {
  const Geometry geometry = grid.geometry();
  const Box nodes = grid.nodes();
  return global_sum(
      "integrate", grid.ranks(), nodes.size(), KOKKOS_LAMBDA(std::int64_t i) {
        const Index3 node = nodes.at(i);
        return integrand(node) * geometry.node_volume(node);
      });
}

// Over the whole domain, and NaN if any node is. Collective.
double integral(const Field<double>& field);
double min(const Field<double>& field);
double max(const Field<double>& field);

/// Sets `result` to `factor` times the gradient: a central difference, but a one-sided one across a wall.
/// The halo of `field` must be filled. The result is also valid in all but the outermost layer of its own halo.
void gradient(const Field<double>& field, Field<Vec3>& result, double factor = 1);

}  // namespace rondo
