#pragma once

#include <optional>
#include <string>
#include <vector>

#include <rondo/job.hpp>
#include <rondo/particles.hpp>
#include <rondo/shape.hpp>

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

/// Particles that enter along the inward normal of a face. Each cell of the face has `per_cell` candidates a step.
struct Injection {
  Face face = Face::z_lo;
  /// The magnitude, in A/m^2. Its value where and when a candidate enters sets that candidate's weight.
  Profile current_density{};
  /// Relativistic kinetic energy.
  double energy_ev = 0;
  int per_cell = 1;
};

/// What a wall does to a particle.
enum class WallAction { absorb, reflect };

struct SpeciesSpec {
  std::string name;
  /// Of one real particle, in C and kg.
  double charge = 0;
  double mass = 0;
  std::optional<Loading> loading{};
  std::optional<Injection> injection{};
  WallAction boundary = WallAction::absorb;
  /// Fields that act beside those on the grid, in V/m and T.
  Vec3 external_e{};
  Vec3 external_b{};
  /// A particle's random draws follow from this, the name and its id.
  std::uint64_t seed = 0;
  /// In steps; 0 is never.
  int sort_every = 50;
  std::vector<std::string> attributes{};
};

/// The fields on the grid that act on charges, in V/m.
struct Forces {
  /// Valid at the corners of the rank's cells.
  FieldView<const Vec3> electric{};
};

/// A species summed over all ranks. Charges are signed, in C.
struct SpeciesTotals {
  /// Macroparticles.
  std::int64_t count = 0;
  /// In the domain.
  double charge = 0;
  /// Since the start.
  double injected = 0;
  double absorbed = 0;
};

/// Charged particles of one kind, advanced by leapfrog with the relativistic Boris push. From `stagger` on, momenta
/// are half a step behind positions. Particles do not move along an axis that is not resolved.
///
/// A step is `push`, `inject` and `migrate`, with the forces of the step's beginning.
class Species {
 public:
  /// Loads the particles. Collective.
  Species(const Grid& grid, SpeciesSpec spec);

  const SpeciesSpec& spec() const { return spec_; }
  Particles& particles() { return particles_; }
  const Particles& particles() const { return particles_; }

  /// Takes the momenta back by half a step. Call it once, with the initial forces.
  void stagger(const Forces& forces, double dt);
  void push(const Forces& forces, double dt);
  /// Adds the particles that enter during the step, as they are at its end.
  void inject(const Forces& forces, const Step& step);
  /// Applies the walls, hands particles to their ranks, and sorts them when that is due. Collective.
  void migrate();

  /// Adds the charges to a density.
  void deposit(const Accumulator& charge) const;

  /// Collective.
  SpeciesTotals totals() const;
  /// The sum of w (gamma - 1) m c^2 in J, at the time of the positions and the forces. It alters nothing. Collective.
  double kinetic_energy(const Forces& forces, double dt) const;

 private:
  SpeciesSpec spec_;
  Particles particles_;
  /// This rank's share.
  double injected_weight_ = 0;
  double absorbed_weight_ = 0;
  std::int64_t migrations_ = 0;
};

/// Sets the field to the charge density of the species, in C/m^3. Collective.
void deposit_charge(std::span<const Species> species, Field<double>& density);

/// The `species.NAME` keys, the external fields and `random.seed`, with `grid_keys`.
KeyGroup species_keys();

/// Loads every species of the deck, in its order. Collective.
std::vector<Species> load_species(const Grid& grid, const Parameters& parameters);

}  // namespace rondo
