#pragma once

#include <optional>

#include <rondo/particles.hpp>

namespace rondo::detail {

/// Folds the particle's path back into the domain, as often as it has crossed a wall.
void reflect_off_walls(Particle& particle, const Geometry& geometry);

/// The first of the walls that a particle has crossed on a straight path. Nothing if it is inside.
std::optional<Face> face_crossed(const Particle& particle, const Geometry& geometry);

}  // namespace rondo::detail
