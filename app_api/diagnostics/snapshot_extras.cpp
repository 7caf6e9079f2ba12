#include "app_api/diagnostics/snapshot_extras.hpp"

#include "app_api/storage/snapshot_writer.hpp"

namespace rondo::detail {

void SnapshotExtras::store_in(Snapshot& snapshot) const {
  Snapshot::Writer& writer = Snapshot::Writer::of(snapshot);
  for (const MeasuredField& field : fields_.of_species()) {
    if (!writer.wants_extra_field(field.label.name, false)) continue;
    const FieldValues values = field.now();
    writer.write_field(field.label.name, field.label, grid_, values.patch);
  }

  if (solver_.electrodes().empty() || !writer.wants_extra_field("electrodes", true)) return;
  std::vector<std::string> names;
  for (const ElectrodeSpec& electrode : solver_.electrodes()) names.push_back(electrode.name);
  const IndexedArray<const float> marks = solver_.surroundings().electrodes.marks().nodes.array;
  writer.write_field("electrodes", {}, grid_, PatchOf<float>{const_cast<float*>(marks.data), marks.layout}, names);
}

}  // namespace rondo::detail
