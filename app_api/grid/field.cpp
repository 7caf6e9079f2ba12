#include <cmath>

#include <rondo/field.hpp>

#include "app_api/grid/gradient.hpp"
#include "app_api/grid/grid_state.hpp"
#include "app_api/grid/halo_check.hpp"
#include "app_api/profiles/for_each_value.hpp"

namespace rondo {
namespace detail {

template <class Real>
class FieldStore : public DistributedData {
 public:
  FieldStore(Grid owner, const std::string& name, int width) : grid(std::move(owner)), halo(name) {
    make_room(name, width);
  }

  void follow(Exchange& nodes) override {
    const Storage<Real> kept = values;
    const PatchOf<Real> before = patch;
    make_room(kept.label(), before.width);
    nodes.run(before, patch);
    halo.note_filled();
  }

  std::size_t bytes_per_node() const override { return patch.width * sizeof(Real); }

  Grid grid;
  Storage<Real> values;
  PatchOf<Real> patch;
  HaloCheck halo;

 private:
  void make_room(const std::string& name, int width) {
    const Layout layout = Layout::padded(grid.stored_nodes(), width * sizeof(Real));
    values = allocate<Real>(name, layout.size() * width);
    Kokkos::deep_copy(values, 0);
    patch = {values.data(), layout, width};
    halo.attach(grid, values.data(), layout, width * sizeof(Real));
  }
};

template <class Real>
AnyField<Real>::AnyField(Grid grid, const std::string& name, int width) {
  GridState& state = GridState::of(grid);
  state.require_room_for_field(name, width * sizeof(Real));
  store_ = std::make_shared<FieldStore<Real>>(std::move(grid), name, width);
  state.admit(store_);
}

template <class Real>
const Grid& AnyField<Real>::grid() const {
  return store_->grid;
}

template <class Real>
std::string AnyField<Real>::name() const {
  return store_->values.label();
}

template <class Real>
PatchOf<Real> AnyField<Real>::patch() const {
  return store_->patch;
}

template <class Real>
HaloCheck& AnyField<Real>::halo_check() const {
  return store_->halo;
}

template <class Real>
HaloRecord* AnyField<Real>::halo_record() const {
  return store_->halo.record();
}

template <class Real>
void AnyField<Real>::clear() {
  Kokkos::deep_copy(store_->values, 0);
  store_->halo.note_cleared();
}

template <class Real>
void AnyField<Real>::fill_halo() const {
  GridState::of(grid()).to_halo.run(store_->patch, store_->patch);
  store_->halo.note_filled();
}

template <class Real>
void AnyField<Real>::sum_halo() {
  GridState::of(grid()).from_halo.run(store_->patch, store_->patch, Merge::add);
  store_->halo.note_summed();
}

template <class Real>
void AnyField<Real>::trust_halo() {
  store_->halo.trust();
}

namespace {

// CUDA allows no kernel lambda in a protected member function.
template <class Real>
void set_to_profile(IndexedArray<Real> values, Box nodes, Geometry geometry, const Profile& profile) {
  for_each_value(
      "sample", profile, 0, nodes.size(), KOKKOS_LAMBDA(std::int64_t i) { return geometry.position(nodes.at(i)); },
      KOKKOS_LAMBDA(std::int64_t i, double value) { values(nodes.at(i)) = static_cast<Real>(value); });
}

}  // namespace

template <class Real>
void AnyField<Real>::sample(const Profile& profile) {
  set_to_profile(patch().template as<Real>(), grid().nodes(), grid().geometry(), profile);
  if (Formula* const formula = profile.formula()) formula->note_sampled_on({{}, grid().geometry().nodes()});
  if (!profile.is_constant() || profile({}) != 0) store_->halo.note_nodes_written();
}

template class AnyField<float>;
template class AnyField<double>;

}  // namespace detail

namespace {

double largest_multiple(const Field<double>& field, double factor) {
  const FieldView<const double> values = field.view();
  const Box nodes = field.grid().nodes();
  double largest = 0;
  Kokkos::parallel_reduce(
      "extremum", Range(0, nodes.size()),
      KOKKOS_LAMBDA(std::int64_t i, double& so_far) {
        // A maximum passes over NaN, and would hide a run that has failed. Infinity carries it through.
        so_far = fmax(so_far, fmin(factor * values(nodes.at(i)), HUGE_VAL));
      },
      Kokkos::Max<double>(largest));
  largest = field.grid().ranks().allreduce(largest, Max{});
  if (!std::isinf(largest)) return largest;
  const auto is_nan = KOKKOS_LAMBDA(std::int64_t i) { return values(nodes.at(i)) != values(nodes.at(i)) ? 1 : 0; };
  return global_sum("count NaN", field.grid().ranks(), nodes.size(), is_nan) > 0 ? NAN : largest;
}

}  // namespace

double integral(const Field<double>& field) { return integrate(field.grid(), field.view()); }
double min(const Field<double>& field) { return -largest_multiple(field, -1); }
double max(const Field<double>& field) { return largest_multiple(field, 1); }

void gradient(const Field<double>& field, Field<Vec3>& result, double factor) {
  const Grid& grid = field.grid();
  if (result.grid() != grid) throw Error("the gradient of " + field.name() + " needs a field on the same grid");
  if (grid.spec().halo < 1) throw Error("the gradient of " + field.name() + " needs a grid with a halo");
  if (!field.halo_check().is_trusted()) field.fill_halo();
  detail::local_gradient(field, result, factor);
  if (!result.halo_check().is_trusted()) result.fill_halo();
}

void detail::local_gradient(const Field<double>& field, Field<Vec3>& result, double factor) {
  const Grid& grid = field.grid();
  const Geometry geometry = grid.geometry();
  Box region = grid.stored_nodes();
  Box usable = region;
  Vec3 per_cell;
  for (int axis = 0; axis < 3; ++axis) {
    if (geometry.has_walls(axis)) usable = intersection(usable, usable.with(axis, 0, geometry.nodes()[axis]));
    if (geometry.resolved(axis)) region = region.with(axis, region.lo[axis] + 1, region.hi[axis] - 1);
    per_cell[axis] = factor / geometry.spacing()[axis];
  }

  const FieldView<const double> values = field.view();
  const FieldView<Vec3> slopes = result.view();
  for_each_index(
      "gradient", intersection(region, usable), KOKKOS_LAMBDA(Index3 node) {
        Vec3 slope;
        for (int axis = 0; axis < 3; ++axis) {
          Index3 below = node;
          Index3 above = node;
          if (node[axis] > usable.lo[axis]) --below[axis];
          if (node[axis] + 1 < usable.hi[axis]) ++above[axis];
          const bool central = above[axis] - below[axis] == 2;
          const bool mirrored = !central && geometry.boundary(face_of(axis, node[axis] > 0)) == Boundary::neumann;
          slope[axis] = (values(above) - values(below)) * per_cell[axis] * (central ? 0.5 : mirrored ? 0 : 1);
        }
        slopes(node) = slope;
      });
}

}  // namespace rondo
