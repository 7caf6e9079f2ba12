#pragma once

#include <cstdint>
#include <string_view>

#include <rondo/species.hpp>

namespace rondo::detail {

/// Draws points of the open unit cube for a species' candidates. A draw is a function of the candidate's id, so it is
/// the same whichever rank asks, and in whatever order.
class Sampler {
 public:
  Sampler(Sampling sampling, const SpeciesSpec& species, const Geometry& geometry, int per_cell);

  /// Where the candidate lies in its cell. The ids of one cell follow on from a multiple of `per_cell`.
  Vec3 place(std::uint64_t id) const;
  /// Three independent standard normal values, for a candidate of the loading.
  Vec3 normal(std::uint64_t id) const;

 private:
  enum class Purpose { place, momentum, row_start };

  Vec3 random(std::uint64_t id, Purpose purpose) const;
  Vec3 halton(std::uint64_t id) const;
  Vec3 along_axes(Vec3 point) const;

  Sampling sampling_;
  std::uint64_t seed_;
  std::uint64_t stream_;
  int per_cell_;
  Index3 cells_;
  /// The axes, most cells first, since the first coordinates of a quiet sequence are the most even.
  Index3 axes_;
};

}  // namespace rondo::detail
