#pragma once

#include <optional>

#include <rondo/measured_field.hpp>

namespace rondo::detail {

/// The fields that a plasma offers to measurements.
class PlasmaFields {
 public:
  /// This knows their names and sizes from the deck alone, and cannot read them.
  explicit PlasmaFields(const Parameters& parameters);
  PlasmaFields(const Grid& grid, std::span<const Species> species, const FieldSolver& solver);

  /// Case does not count. Returns null if there is none of this name.
  const MeasuredField* find(std::string_view name) const;
  /// Returns why `find` has failed, for an error.
  std::string absence_of(std::string_view name) const;

  /// Returns those that the solver itself keeps up to date and a probe reads by default: phi and E, or E and B.
  std::span<const MeasuredField> solved() const { return std::span(all_).first(solved_count_); }
  /// Returns the density, flux and temperature of each species.
  std::span<const MeasuredField> of_species() const { return std::span(all_).last(species_count_); }

 private:
  struct Sources {
    std::optional<Grid> grid{};
    std::span<const Species> species{};
    const FieldSolver* solver = nullptr;
  };

  void add(FieldLabel label, std::string unit, int width, const std::function<FieldValues()>& read);
  void add_solver_fields(const Sources& from, bool is_electrostatic, bool is_yee);
  void add_species_fields(const Sources& from, std::size_t number, const std::string& name);

  std::vector<MeasuredField> all_;
  std::size_t solved_count_ = 0;
  std::size_t species_count_ = 0;
};

}  // namespace rondo::detail
