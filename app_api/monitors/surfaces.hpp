#pragma once

#include <span>
#include <string>
#include <vector>

#include <rondo/electrodes.hpp>

namespace rondo::detail {

/// Returns the names of the surfaces, numbered as in a `Landing`. That of a face is empty unless it is a wall.
std::vector<std::string> surface_names(const Geometry& geometry, std::span<const ElectrodeSpec> electrodes);

}  // namespace rondo::detail
