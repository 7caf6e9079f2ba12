#include "app_api/storage/snapshot_writer.hpp"

#include <fmt/chrono.h>

#include <ctime>

#include "app_api/storage/file_writer.hpp"

namespace rondo {

void storage::describe_record(const Hdf5Object& record, const Dimension& unit, double time_offset) {
  record.set("unitDimension", std::vector(unit.powers.begin(), unit.powers.end()));
  record.set("timeOffset", time_offset);
}

void storage::note_original_name(const Hdf5Object& record, const std::string& record_name, const std::string& name) {
  if (record_name != name) record.set("originalName", name);
}

Snapshot::Writer::Writer(storage::SnapshotSelection& selection, Communicator world, std::string consequence)
    : selection_(selection), world_(std::move(world)), consequence_(std::move(consequence)) {}

Snapshot::Writer::Writer(storage::SnapshotSelection& selection, Communicator world, const Step& step,
                         storage::FileWriter& writer)
    : selection_(selection),
      world_(std::move(world)),
      file_(&writer),
      consequence_(fmt::format("no snapshot was written in step {}", step.number)),
      time_(step.time) {
  const storage::Hdf5Object& file = writer.root();
  file.set("openPMD", "1.1.0");
  file.set("openPMDextension", std::uint32_t{0});
  file.set("basePath", "/data/%T/");
  file.set("meshesPath", "meshes/");
  file.set("particlesPath", "particles/");
  file.set("iterationEncoding", "fileBased");
  file.set("iterationFormat", "step_%08T.h5");
  file.set("software", "Rondo");
  file.set("softwareVersion", RONDO_VERSION);
  file.set("date", fmt::format("{:%Y-%m-%d %H:%M:%S} +0000", fmt::gmtime(std::time(nullptr))));

  const storage::Hdf5Object iteration = file.add_group("data").add_group(std::to_string(step.number));
  iteration.set("time", step.time);
  iteration.set("dt", step.dt);
  iteration.set("timeUnitSI", 1.0);
  meshes_ = iteration.add_group("meshes");
  particles_ = iteration.add_group("particles");
}

bool Snapshot::wants(std::string_view field_name) { return writer_.wants_field(field_name); }

}  // namespace rondo
