#pragma once

#include <filesystem>
#include <string>

#include <rondo/species_spec.hpp>

#include "app_api/files/hdf5.hpp"

namespace rondo::table {

/// Whether the file is HDF5. Throws an `InputError` for a folder, and for the other forms in which openPMD comes.
bool is_hdf5_file(const std::filesystem::path& file);

/// The group of one species at one iteration of an openPMD file.
struct OpenPmdSpecies {
  /// Finds what the species' `table` and the keys below it name. Throws an `InputError` unless that is exactly one
  /// group.
  explicit OpenPmdSpecies(const SpeciesSpec& species);

  [[noreturn]] void refuse(std::string_view reason) const;

  /// Messages begin with this text, which names the file and then the group.
  std::string place;
  storage::Hdf5Object group;
  /// This turns the records' time offsets into seconds.
  double time_unit = 1;
  bool is_from_warpx = false;
};

/// Returns an attribute of one number, or `otherwise` if there is none.
double number_or(const storage::Hdf5Object& object, const std::string& attribute, double otherwise);

}  // namespace rondo::table
