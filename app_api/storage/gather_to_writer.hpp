#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include <rondo/grid.hpp>

// These functions pass fields and particles between their ranks and rank 0, which has the file, a few MiB at a time.
// All are collective, and the callbacks that take or give data run on rank 0 alone. `name` is that of the data.

namespace rondo::storage {

inline constexpr std::int64_t particles_per_piece = 1 << 15;

/// Throws unless the grid has all the ranks of `world`, with the same one first.
void require_whole_world(const Grid& grid, const Communicator& world, std::string_view name);

/// `region` may reach past walls, as far as the halo does. The values of a slab are a plain array over it.
template <class Real>
void gather_slabs(const Grid& grid, const std::string& name, const detail::PatchOf<Real>& field, const Box& region,
                  const std::function<void(const Box& slab, const Real* values)>& take);

/// Does the reverse, and also fills the halos.
template <class Real>
void scatter_slabs(const Grid& grid, const std::string& name, const detail::PatchOf<Real>& field, const Box& region,
                   const std::function<void(const Box& slab, Real* values)>& give);

/// Each rank makes pieces from its `count` particles, and rank 0 takes them in the order of the ranks.
void gather_pieces(const Grid& grid, const std::string& name, std::int64_t count,
                   const std::function<std::vector<double>(std::int64_t first, std::int64_t length)>& make,
                   const std::function<void(std::span<const double>)>& take);

}  // namespace rondo::storage
