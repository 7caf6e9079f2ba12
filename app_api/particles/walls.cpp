#include "app_api/particles/walls.hpp"

#include <algorithm>
#include <cmath>

namespace rondo::detail {

void reflect_off_walls(Particle& particle, const Geometry& geometry) {
  for (int axis = 0; axis < 3; ++axis) {
    const double lo = geometry.lo()[axis];
    const double hi = geometry.hi()[axis];
    double& position = particle.position[axis];
    if (!geometry.has_walls(axis) || (lo <= position && position <= hi)) continue;
    // Between -length and length, and negative after an odd number of bounces.
    const double unfolded = std::remainder(position - lo, 2 * (hi - lo));
    position = std::min(lo + std::abs(unfolded), hi);
    if (unfolded < 0) particle.momentum[axis] = -particle.momentum[axis];
  }
}

std::optional<Face> face_crossed(const Particle& particle, const Geometry& geometry) {
  std::optional<Face> first;
  double longest_ago = -1;
  for (const Face face : all_faces) {
    const int axis = axis_of(face);
    const double position = particle.position[axis];
    const double overshoot = is_high(face) ? position - geometry.hi()[axis] : geometry.lo()[axis] - position;
    if (!geometry.has_walls(axis) || overshoot <= 0) continue;
    if (const double ago = overshoot / std::abs(particle.momentum[axis]); !(ago <= longest_ago)) {
      longest_ago = ago;
      first = face;
    }
  }
  return first;
}

}  // namespace rondo::detail
