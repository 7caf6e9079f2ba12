#include "app_api/solvers/conductor_potentials.hpp"

#include <algorithm>

#include "app_api/array/host_copy.hpp"
#include "app_api/solvers/conductors.hpp"

namespace rondo::detail {

bool ConductorPotentials::are_all_zero(const PoissonSpec& spec) {
  return std::ranges::all_of(spec.wall_potentials, &Profile::is_zero) &&
         std::ranges::all_of(spec.electrodes, &Profile::is_zero, &ElectrodeSpec::potential);
}

ConductorPotentials::ConductorPotentials(const Grid& grid, const Geometry& geometry, PoissonSpec spec)
    : geometry_(geometry), spec_(std::move(spec)), values_(grid, "held potentials") {}

bool ConductorPotentials::are_steady() const {
  return std::ranges::all_of(spec_.wall_potentials, &Profile::is_steady) &&
         std::ranges::all_of(spec_.electrodes, &Profile::is_steady, &ElectrodeSpec::potential);
}

const Field<double>& ConductorPotentials::at(double time, const ElectrodeView& electrodes) {
  if (std::exchange(is_current_, are_steady())) return values_;
  const HostCopy held(values_.view());
  const HostCopy marks(electrodes.marks().nodes);
  for_each_on_host(values_.grid().nodes(), [&](Index3 node) {
    if (const int mark = spec_.electrodes.empty() ? 0 : static_cast<int>(marks(node)); mark > 0) {
      held(node) = spec_.electrodes[mark - 1].potential(geometry_.position(node), time);
      return;
    }
    double sum = 0;
    int walls = 0;
    for (int axis = 0; axis < 3; ++axis) {
      if (!is_on_conductor(geometry_, node, axis)) continue;
      sum += spec_.wall_potentials[static_cast<int>(face_of(axis, node[axis] > 0))](geometry_.position(node), time);
      ++walls;
    }
    held(node) = walls > 0 ? sum / walls : 0;
  });
  held.write_back();
  values_.fill_halo();
  return values_;
}

}  // namespace rondo::detail
