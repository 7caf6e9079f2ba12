#pragma once

#include <string>

#include <rondo/geometry.hpp>

namespace rondo::detail {

inline constexpr int most_probe_points = 1 << 16;

/// Returns why a probe cannot be at this point, or nothing if it can.
std::string obstacle_to_probe(const Geometry& geometry, Vec3 point);

}  // namespace rondo::detail
