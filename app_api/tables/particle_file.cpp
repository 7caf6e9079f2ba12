#include "app_api/tables/particle_file.hpp"

#include <fmt/format.h>

namespace rondo::table {
namespace {

/// A file that HDF5 cannot read is here a fault in the input, and not a failure of the run.
template <class Read>
auto blaming_input(const Read& read) {
  try {
    return read();
  } catch (const Error& error) {
    throw InputError(error.what());
  }
}

}  // namespace

ParticleFile::ParticleFile(const SpeciesSpec& species, const Geometry& geometry) {
  if (is_hdf5_file(*species.table)) {
    blaming_input([&] { openpmd_.emplace(species, geometry); });
    return;
  }
  // A table of text may have any name.
  try {
    text_.emplace(*species.table, geometry);
  } catch (const Error&) {
    refuse_if_named_as_openpmd(*species.table);
    throw;
  }
  if (!species.table_species.empty() || species.table_iteration) {
    throw InputError(fmt::format("{}: this is a table of text, so species.{}.table.{} has no effect",
                                 species.table->string(), species.name,
                                 species.table_iteration ? "iteration" : "species"));
  }
}

std::optional<Particle> ParticleFile::next() {
  return text_ ? text_->next() : blaming_input([&] { return openpmd_->next(); });
}

}  // namespace rondo::table
