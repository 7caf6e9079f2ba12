#include "app_api/diagnostics/species_fields.hpp"

#include <rondo/deposit.hpp>
#include <rondo/moments.hpp>

#include "app_api/particles/kinematics.hpp"

namespace rondo::detail {
namespace {

enum class VelocityMoment { velocity, momentum, product };

FieldValues velocity_moment_of(const Species& species, const Storage<Vec3>& momenta, VelocityMoment moment) {
  const ParticleView view = species.particles().view();
  const auto amount = KOKKOS_LAMBDA(std::int64_t p) {
    const Vec3 u = momenta(p);
    if (moment == VelocityMoment::momentum) return view.weight(p) * u;
    const Vec3 v = velocity_of(u);
    return view.weight(p) * (moment == VelocityMoment::velocity ? v : Vec3{u.x * v.x, u.y * v.y, u.z * v.z});
  };
  return new_values<Vec3>(species.particles().grid(), "moment", [&](Field<Vec3>& field) {
    deposit(species.particles(), species.spec().shape, field, amount);
  });
}

/// Reproducible deposits round to about 1e-12 of the peak. At a node with next to no weight, that would be all there is
/// to the difference of the moments.
double least_density_with_temperature(const Patch& density, const Grid& grid) {
  if (!grid.reproducible()) return 0;
  const Box nodes = grid.nodes();
  double peak = 0;
  Kokkos::parallel_reduce(
      "peak density", Range(0, nodes.size()),
      KOKKOS_LAMBDA(std::int64_t i, double& so_far) { so_far = fmax(so_far, *density.at(nodes.at(i))); },
      Kokkos::Max<double>(peak));
  return 1e-6 * grid.ranks().allreduce(std::max(peak, 0.0), Max{});
}

}  // namespace

FieldValues density_of(const Species& species) {
  return new_values<double>(species.particles().grid(), "density",
                            [&](Field<double>& field) { deposit_density(species, field); });
}

FieldValues flux_of(const Species& species, const Surroundings& around) {
  return new_values<Vec3>(species.particles().grid(), "flux",
                          [&](Field<Vec3>& field) { deposit_flux(species, around, field); });
}

MeasuredField::Parts temperature_parts(const Species& species, const Surroundings& around) {
  const Storage<Vec3> momenta = species.centred_momenta(around);
  return {density_of(species), velocity_moment_of(species, momenta, VelocityMoment::velocity),
          velocity_moment_of(species, momenta, VelocityMoment::momentum),
          velocity_moment_of(species, momenta, VelocityMoment::product)};
}

// For a gas that is isotropic in its own frame, m n (<u.v> - <u>.<v>) / 3 is the pressure at any drift and temperature.
// The density in that frame is n over the Lorentz factor of <v>.
FieldValues temperature_from(const MeasuredField::Parts& parts, const Grid& grid, double mass) {
  const double least = least_density_with_temperature(parts[0].patch, grid);
  const IndexedArray<double> density = parts[0].patch.as<double>();
  const IndexedArray<Vec3> velocities = parts[1].patch.as<Vec3>();
  const IndexedArray<Vec3> momenta = parts[2].patch.as<Vec3>();
  const IndexedArray<Vec3> products = parts[3].patch.as<Vec3>();
  FieldValues result = new_values<double>(grid, "temperature", [](Field<double>& /*zeros*/) {});
  const IndexedArray<double> temperature = result.patch.as<double>();
  for_each_index(
      "temperature", grid.nodes(), KOKKOS_LAMBDA(Index3 node) {
        const double n = density(node);
        if (n <= least) return;
        const Vec3 v = velocities(node) / n;
        const double spread = (products(node).x + products(node).y + products(node).z - dot(momenta(node), v)) / n;
        const double inverse_gamma_squared = 1 - dot(v, v) * inverse_c_squared;
        if (spread <= 0 || inverse_gamma_squared <= 0) return;
        temperature(node) = mass / (3 * constants::k_B) * spread / sqrt(inverse_gamma_squared);
      });
  return result;
}

}  // namespace rondo::detail
