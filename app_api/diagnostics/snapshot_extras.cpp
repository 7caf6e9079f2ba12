#include "app_api/diagnostics/snapshot_extras.hpp"

#include "app_api/diagnostics/electrode_shapes.hpp"
#include "app_api/storage/snapshot_writer.hpp"

namespace rondo::detail {

void SnapshotExtras::store_in(Snapshot& snapshot) const {
  Snapshot::Writer& writer = Snapshot::Writer::of(snapshot);
  for (const MeasuredField& field : fields_.of_species()) {
    if (!writer.wants_extra_field(field.label.name, false)) continue;
    const FieldValues values = field.now();
    writer.write_field(field.label.name, field.label, grid_, values.patch);
  }

  if (!solver_.electrodes().empty() && writer.wants_extra_field("electrodes", true))
    write_electrodes(writer, grid_, solver_);
}

}  // namespace rondo::detail
