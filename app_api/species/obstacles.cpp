#include "app_api/species/obstacles.hpp"

#include "app_api/species/walls.hpp"

namespace rondo::detail {

Obstacles::Obstacles(const SpeciesSpec& species, const Geometry& geometry, const ElectrodeView& electrodes,
                     bool has_wall_rule)
    : geometry_(geometry), electrodes_(electrodes) {
  if (empty()) return;
  std::vector<WallAction> actions;
  for (const ElectrodeSpec& electrode : std::span(electrodes.marks().specs, electrodes.count())) {
    actions.push_back(action_at(electrode, species));
  }
  electrode_actions_ = to_kernels<WallAction>(actions);
  for (const Face face : all_faces) {
    face_reflects_[static_cast<int>(face)] = reflects(face, species, geometry, has_wall_rule);
  }
  if (!species.injection || !geometry.has_walls(axis_of(species.injection->face))) return;
  entry_axis_ = axis_of(species.injection->face);
  entry_node_ = is_high(species.injection->face) ? geometry.cells()[entry_axis_] : 0;
}

}  // namespace rondo::detail
