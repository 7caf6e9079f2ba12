#pragma once

#include <string_view>

#include <rondo/grid.hpp>

namespace rondo::detail {

inline constexpr std::string_view axis_names = "xyz";

/// The grid that `grid_keys` describe.
GridSpec grid_spec(const Parameters& parameters);

}  // namespace rondo::detail
