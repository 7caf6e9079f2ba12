#include "app_api/sources/source_motion.hpp"

#include "app_api/sources/sampler.hpp"

namespace rondo::detail {

TypicalMotion typical_motion(const SpeciesSpec& species, const Geometry& geometry) {
  const auto motion_at = [&](const auto& source, Vec3 position) {
    return TypicalMotion{drift_at(source, position), warmth_at(source, species.mass, position).debye_speeds()};
  };
  if (!species.loading) return species.bunch ? motion_at(*species.bunch, species.bunch->centre) : TypicalMotion{};
  const Loading& loading = *species.loading;
  if (has_uniform_warmth(loading) && has_uniform_drift(loading)) return motion_at(loading, {});

  TypicalMotion typical;
  double peak = 0;
  fraction_where(species, geometry, {{}, geometry.cells()}, 4096, [&](Vec3 point, double) {
    const double density = loading.density(point);
    if (!(density > 0)) return false;
    peak = std::max(peak, density);
    const TypicalMotion here = motion_at(loading, point);
    if (dot(here.drift, here.drift) > dot(typical.drift, typical.drift)) typical.drift = here.drift;
    for (int axis = 0; axis < 3; ++axis) {
      const double length = here.debye_speeds[axis] / std::sqrt(density);
      double& shortest = typical.debye_speeds[axis];
      if (length > 0 && (shortest == 0 || length < shortest)) shortest = length;
    }
    return true;
  });
  typical.debye_speeds *= std::sqrt(peak);
  return typical;
}

}  // namespace rondo::detail
