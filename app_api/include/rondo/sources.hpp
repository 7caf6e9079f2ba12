#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include <rondo/particles.hpp>
#include <rondo/profile.hpp>

// Where the particles of a species come from. Their ids stay below 2^63, which leaves the rest to programs.

namespace rondo {

enum class Sampling {
  random,
  /// Low-discrepancy positions and momenta, for a start with little noise.
  quiet
};

/// Particles that are there from the start. Each cell has `per_cell` candidates, and those of no weight are left out.
struct Loading {
  /// In 1/m^3. Its value at a candidate's position sets that candidate's weight.
  Profile density{};
  int per_cell = 1;
  /// The standard deviation and mean of gamma v, in m/s.
  Vec3 thermal_speed{};
  Vec3 drift{};
  Sampling sampling = Sampling::random;
};

/// A Gaussian bunch of equal macroparticles that is there from the start. Those drawn beyond a wall are left out.
struct Bunch {
  std::int64_t count = 1;
  /// The real particles in the whole bunch.
  double population = 1;
  /// The mean and standard deviation of the position, in m.
  Vec3 centre{};
  Vec3 size{};
  Vec3 thermal_speed{};
  Vec3 drift{};
  Sampling sampling = Sampling::random;
};

/// Particles that enter along the inward normal of a face. Each cell of the face has `per_cell` candidates a step.
struct Injection {
  Face face = Face::z_lo;
  /// The magnitude, in A/m^2. Its value where and when a candidate enters sets that candidate's weight.
  Profile current_density{};
  /// Relativistic kinetic energy.
  double energy_ev = 0;
  int per_cell = 1;
  /// The standard deviation of gamma v in the gas behind the face. Faster particles cross it more often.
  Vec3 thermal_speed{};
};

/// The rows of a CSV file whose header names x, y, z in m, ux, uy, uz (gamma v) in m/s, and weight. Throws an
/// `InputError` that names the line for whatever is not a particle of this domain.
std::vector<Particle> read_particle_table(const std::filesystem::path& file, const Geometry& geometry);

}  // namespace rondo
