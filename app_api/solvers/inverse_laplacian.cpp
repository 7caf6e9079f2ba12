#include "app_api/solvers/inverse_laplacian.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "app_api/array/host_copy.hpp"
#include "app_api/grid/decomposition.hpp"
#include "app_api/grid/grid_state.hpp"
#include "app_api/solvers/conductors.hpp"

namespace rondo::detail {
namespace {

bool is_open(const Geometry& geometry, int axis) {
  return geometry.boundary(face_of(axis, false)) == Boundary::open ||
         geometry.boundary(face_of(axis, true)) == Boundary::open;
}

/// Of minus the second difference, for a wave whose phase advances by `angle` from node to node.
double eigenvalue(double angle) { return 4 * std::pow(std::sin(angle / 2), 2); }

double phase_advance(const Modes::Axis& axis, int mode) {
  return 2 * std::numbers::pi * (mode + axis.offset) / axis.period;
}

/// What is left of a mode after heat has spread for `time`, in cells squared, on an endless lattice whose kernel is
/// cut off at half the period. That kernel is a sum of a few long waves, each of which transforms in closed form.
double cut_off_heat(const Modes::Axis& axis, int mode, double time) {
  const double own = phase_advance(axis, std::min(mode, axis.period - mode));
  const double reach = 13 * std::sqrt(time) + 30;
  if (reach < axis.period / 2.0) return std::exp(-time * eigenvalue(own));

  const double waves = 2 * std::ceil((axis.period / 2.0 + reach) / 2);
  double sum = 0;
  for (double wave = 0.5; wave < waves / 2; ++wave) {
    const double angle = 2 * std::numbers::pi * wave / waves;
    const double left = std::exp(-time * eigenvalue(angle));
    if (left < 1e-18) break;
    const double miss = (angle - own) / 2;
    const double window = miss == 0 ? axis.period : std::sin(miss * axis.period) / std::sin(miss);
    sum += left * window * std::sin(angle) / std::sin((angle + own) / 2);
  }
  return sum / waves;
}

/// The Green's function is the integral over time of the heat kernel, which is a product of one factor for each axis.
/// So any mix of open and closed axes is the same sum, here by the trapezoidal rule in the logarithm of time.
Storage<double> green_multipliers(const Geometry& geometry, Vec3 spacing, const Modes& modes, const Box& box) {
  const Storage<double> multipliers = allocate<double>("Green's function", box.size());
  if (box.empty()) return multipliers;
  double shortest = HUGE_VAL;
  double longest = 0;
  for (int axis = 0; axis < 3; ++axis) {
    if (!geometry.resolved(axis)) continue;
    shortest = std::min(shortest, spacing[axis]);
    longest = std::max(longest, spacing[axis] * modes.axis(axis).period);
  }
  constexpr double step = 0.33;
  std::vector<double> times;
  for (double time = 1e-15 * shortest * shortest; time < 1e28 * longest * longest; time *= std::exp(step)) {
    times.push_back(time);
  }

  std::array<Storage<double>, 3> tables;
  for (int axis = 0; axis < 3; ++axis) {
    std::vector<double> factors;
    for (int mode = box.lo[axis]; mode < box.hi[axis]; ++mode) {
      for (const double time : times) {
        const double in_cells = time / std::pow(spacing[axis], 2);
        const double factor = is_open(geometry, axis)
                                  ? cut_off_heat(modes.axis(axis), mode, in_cells)
                                  : std::exp(-in_cells * eigenvalue(phase_advance(modes.axis(axis), mode)));
        // Products of smaller factors would be denormal, and slow.
        factors.push_back(std::abs(factor) < 1e-80 ? 0 : factor * (axis == 0 ? step * time : 1));
      }
    }
    tables[axis] = to_kernels<double>(factors);
  }

  const auto count = static_cast<int>(times.size());
  const Kokkos::Array<const double*, 3> factors{tables[0].data(), tables[1].data(), tables[2].data()};
  for_each_index(
      "Green's function", box, KOKKOS_LAMBDA(Index3 mode) {
        const auto of = [&](int axis, int i) {
          return factors[axis][std::int64_t{mode[axis] - box.lo[axis]} * count + i];
        };
        multipliers(box.offset(mode)) = sum_in_lanes(count, [&](int i) { return of(0, i) * of(1, i) * of(2, i); });
      });
  return multipliers;
}

bool potential_floats(const Geometry& geometry) {
  return std::ranges::none_of(all_faces, [&](Face face) { return conducts(geometry, face); }) &&
         !(is_open(geometry, 0) && is_open(geometry, 1) && is_open(geometry, 2));
}

void halve(const FieldView<double>& values, const Box& nodes) {
  for_each_index("halve", nodes, KOKKOS_LAMBDA(Index3 node) { values(node) /= 2; });
}

void filter_by_table(Fft<double>& fft, Field<double>& field, const IndexedArray<const double>& multipliers,
                     bool drop_mean) {
  fft.filter(
      field, KOKKOS_LAMBDA(Index3 mode) {
        return drop_mean && mode.x == 0 && mode.y == 0 && mode.z == 0 ? 0 : multipliers(mode);
      });
}

}  // namespace

std::optional<InverseLaplacian::Padding> InverseLaplacian::padding_for(const Grid& grid,
                                                                       const std::array<Ends, 3>& ends) {
  const Geometry geometry = geometry_with(grid, ends);
  GridSpec spec = grid.spec();
  spec.boundary = ends;
  spec.ranks = {};
  spec.halo = 0;
  Index3 origin;
  for (int axis = 0; axis < 3; ++axis) {
    if (!is_open(geometry, axis)) continue;
    const auto [lo, hi] = spec.boundary[axis];
    // A closed end stays, and its mirror image comes with the sines or cosines.
    spec.boundary[axis] = lo != Boundary::open ? lo : hi != Boundary::open ? hi : Boundary::periodic;
    if (hi != Boundary::open) origin[axis] = spec.cells[axis];
    spec.cells[axis] *= 2;
    spec.hi[axis] += spec.hi[axis] - spec.lo[axis];
  }
  if (spec.cells == geometry.cells()) return std::nullopt;
  return Padding{{Grid(spec, grid.ranks(), decompose(spec, grid.ranks().size())), "padded potential"}, origin};
}

InverseLaplacian::InverseLaplacian(Grid grid, const std::array<Ends, 3>& ends)
    : grid_(std::move(grid)),
      geometry_(geometry_with(grid_, ends)),
      padding_(padding_for(grid_, ends)),
      fft_(padding_ ? Fft<double>(padding_->field.grid()) : Fft<double>(grid_, ends)),
      floats_(potential_floats(geometry_)) {}

void InverseLaplacian::set_coefficients(Vec3 coefficients) {
  for (int axis = 0; axis < 3 && padding_; ++axis) {
    coefficients[axis] = std::exp(std::ceil(256 * std::log(coefficients[axis])) / 256);
  }
  if (std::exchange(coefficients_, coefficients) != coefficients) is_tabulated_ = false;
}

void InverseLaplacian::tabulate() {
  // A smaller coefficient is the same as a longer cell.
  Vec3 spacing = geometry_.spacing();
  for (int axis = 0; axis < 3; ++axis) spacing[axis] /= std::sqrt(coefficients_[axis]);
  if (padding_) {
    padding_->modes = fft_.mode_grid().nodes();
    padding_->multipliers = green_multipliers(geometry_, spacing, fft_.modes(), padding_->modes);
    return;
  }
  for (int axis = 0; axis < 3; ++axis) {
    std::vector<double> values(geometry_.nodes()[axis]);
    for (int mode = 0; mode < std::ssize(values); ++mode) {
      values[mode] = eigenvalue(phase_advance(fft_.modes().axis(axis), mode)) / std::pow(spacing[axis], 2);
    }
    eigenvalues_[axis] = to_kernels<double>(values);
  }
}

void InverseLaplacian::apply(Field<double>& field) {
  if (!std::exchange(is_tabulated_, true)) tabulate();
  if (padding_) return apply_padded(field);
  const double* x = eigenvalues_[0].data();
  const double* y = eigenvalues_[1].data();
  const double* z = eigenvalues_[2].data();
  fft_.filter(
      field, KOKKOS_LAMBDA(Index3 mode) {
        const double sum = x[mode.x] + y[mode.y] + z[mode.z];
        return sum > 0 ? 1 / sum : 0;
      });
}

void InverseLaplacian::apply_padded(Field<double>& field) {
  Padding& padding = *padding_;
  const Geometry& geometry = geometry_;
  if (std::exchange(padding.moves, grid_.moves()) != grid_.moves()) {
    std::vector<Box> own;
    std::vector<Box> padded;
    for (const Box& cells : grid_.subdomains()) own.push_back(nodes_of(cells, geometry));
    for (const Box& cells : padding.field.grid().subdomains()) {
      padded.push_back(nodes_of(cells, padding.field.grid().geometry()).shifted(Index3{} - padding.origin));
    }
    padding.to_padded.emplace(GridState::of(grid_).peers, own, padded);
  }

  // The density at a node of an open face fills half a cell, and the lattice goes on with whole ones.
  for (const Face face : all_faces) {
    if (geometry.boundary(face) == Boundary::open) halve(field.view(), layer_at(grid_.nodes(), geometry, face));
  }
  const Patch padded = padding.field.patch().shifted(Index3{} - padding.origin);
  padding.field.clear();
  const CollectiveCall call = field.call("solve", Caller::current());
  padding.to_padded->run(Direction::forward, field.patch(), padded, call);
  filter_by_table(fft_, padding.field, {padding.multipliers.data(), Layout::dense(padding.modes)}, floats_);
  padding.to_padded->run(Direction::backward, padded, field.patch(), call);
}

}  // namespace rondo::detail
