#pragma once

#include <array>
#include <optional>

#include "app_api/solvers/yee.hpp"

namespace rondo::detail {

/// Convolutional perfectly matched layers (Roden and Gedney, Microw. Opt. Technol. Lett. 27, 334). Inside one, the
/// slope along its axis has a fading memory of itself taken off, which damps a wave without reflecting it.
class AbsorbingLayers {
 public:
  AbsorbingLayers(const Grid& grid, int cells);

  /// The nodes that no layer changes.
  Box outside() const;

  /// Add the memories' part to a step that the fields have just taken as in free space.
  void correct_magnetic(const Yee& yee, const Field<Vec3>& electric, Field<Vec3>& magnetic, double dt);
  void correct_electric(const Yee& yee, const Field<Vec3>& magnetic, Field<Vec3>& electric, double dt);

  void store_in(Checkpoint& checkpoint);

 private:
  /// Of the slopes of each field along one axis.
  struct Memories {
    Field<Vec3> electric;
    Field<Vec3> magnetic;
  };

  Box layer(Face face, const Box& nodes) const;

  Grid grid_;
  int cells_;
  std::array<std::optional<Memories>, 3> memories_;
};

}  // namespace rondo::detail
