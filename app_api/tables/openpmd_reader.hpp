#pragma once

#include <array>
#include <optional>
#include <vector>

#include "app_api/tables/openpmd_file.hpp"

namespace rondo::table {

/// Gives the particles of a species in an openPMD file one by one, and holds a few thousand at a time. Throws an
/// `InputError` for whatever is not a particle of this domain.
class OpenPmdReader {
 public:
  OpenPmdReader(const SpeciesSpec& species, const Geometry& geometry);

  /// Returns nothing after the last particle.
  std::optional<Particle> next();

  /// These are the file's values for one real particle, if it has them. They are those of its first macroparticle.
  std::optional<double> charge() const { return first_value(charge_); }
  std::optional<double> mass() const { return first_value(mass_); }

 private:
  /// A component of a record. It is a dataset, or else one value for all particles.
  struct Component {
    storage::Hdf5Object dataset{};
    double constant = 0;
    double unit = 1;
    /// Dividing by the weight to this power gives the value of one real particle.
    double weighting_power = 0;
    bool is_present = false;
  };
  using Vector = std::array<Component, 3>;

  Component component(const storage::Hdf5Object& record, const storage::Hdf5Object& values, const std::string& name);
  Component scalar(const std::string& name);
  Vector vector(const std::string& name, const std::vector<double>& dimension);
  void find_momenta();
  void fit_flat_axes();

  /// Returns the values of one real particle in SI units, from `first` on, for as many particles as there are weights.
  static std::vector<double> values(const Component& component, std::uint64_t first, std::span<const double> weights);
  std::optional<double> first_value(const Component& component) const;
  void read_batch();
  void check_and_align(Particle& particle) const;

  OpenPmdSpecies source_;
  Geometry geometry_;
  double mass_of_species_;
  std::optional<std::uint64_t> count_;
  Component weight_;
  Component charge_;
  Component mass_;
  Vector position_;
  Vector offset_;
  /// This is gamma v itself unless `has_true_momenta_`.
  Vector momentum_;
  bool has_true_momenta_ = false;
  /// This is the time of the momenta less that of the positions, in s.
  double momentum_lead_ = 0;
  /// This turns weights per metre or per square metre into numbers of particles.
  double flat_extent_ = 1;
  std::uint64_t read_ = 0;
  std::vector<Particle> batch_;
  std::size_t taken_ = 0;
};

}  // namespace rondo::table
