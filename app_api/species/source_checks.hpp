#pragma once

#include <span>

#include <rondo/species.hpp>

namespace rondo::detail {

/// Refuses a deck whose sources could not give the particles that it describes, in a run that ends with `last`.
void check_sources(const Parameters& parameters, std::span<const SpeciesSpec> all, const Geometry& geometry,
                   const Step& last);

}  // namespace rondo::detail
