#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include <rondo/species.hpp>

#include "launch/deck/text.hpp"

// A plasma keeps its species in another order than the deck does, so only a name identifies one.

namespace rondo::detail {

/// Returns the name of the species that an optional key gives, or else that of the deck's only one.
inline std::string one_species_in(const Parameters& parameters, const Key<std::string>& key) {
  const std::vector<std::string> all = parameters.instances("species");
  if (!parameters.has(key) && all.size() == 1) return all.front();
  const auto found = parameters.has(key) ? std::ranges::find(all, deck::lower_case(parameters[key])) : all.end();
  if (found != all.end()) return *found;
  parameters.refuse(key, all.empty() ? "the deck has no species"
                                     : fmt::format("name one of the deck's species: {}", fmt::join(all, ", ")));
}

/// Throws an `InputError` if there is none of this name.
inline Species& species_named(std::span<Species> species, std::string_view name) {
  const auto found = std::ranges::find(species, name, [](const Species& one) { return one.spec().name; });
  if (found != species.end()) return *found;
  throw InputError(fmt::format("this simulation needs a section [species.{}] in its deck", name));
}

}  // namespace rondo::detail
