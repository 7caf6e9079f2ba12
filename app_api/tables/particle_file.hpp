#pragma once

#include <optional>

#include "app_api/tables/openpmd_reader.hpp"
#include "app_api/tables/reader.hpp"

namespace rondo::table {

/// Gives the particles of a species' `table` one by one, whether that is text or openPMD. Their ids count from 0.
class ParticleFile {
 public:
  ParticleFile(const SpeciesSpec& species, const Geometry& geometry);

  /// Returns nothing after the last particle.
  std::optional<Particle> next();

  /// Only an openPMD file may tell these.
  std::optional<double> charge() const { return openpmd_ ? openpmd_->charge() : std::nullopt; }
  std::optional<double> mass() const { return openpmd_ ? openpmd_->mass() : std::nullopt; }

 private:
  std::optional<Reader> text_;
  std::optional<OpenPmdReader> openpmd_;
};

}  // namespace rondo::table
