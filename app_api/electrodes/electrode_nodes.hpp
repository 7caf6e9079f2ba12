#pragma once

#include <rondo/electrodes.hpp>

#include "app_api/electrodes/node_positions.hpp"

namespace rondo::detail {

/// Returns the number of the electrode that has a node of the domain, or -1. It needs no grid, so a deck's check can
/// ask.
int electrode_of_node(std::span<const ElectrodeSpec> specs, const Geometry& geometry, const NodePositions& position,
                      Index3 node);

/// Whether the electrode of this number has any node. For a deck's expression that takes few evaluations.
bool has_node(std::span<const ElectrodeSpec> specs, int number, const Geometry& geometry);
std::string no_node_reason(const Geometry& geometry);

}  // namespace rondo::detail
