#include "app_api/storage/snapshot_writer.hpp"

#include <fmt/chrono.h>

#include <ctime>

#include "app_api/storage/file_writer.hpp"

namespace rondo {
namespace {

constexpr std::string_view file_name_pattern = "step_%08T.h5";

}  // namespace

// The reader takes the first line less its last character, as a path from the file's own folder.
std::string storage::paraview_file_for(const std::string& folder) {
  return fmt::format("{}/{}\n", folder, file_name_pattern);
}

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
                         storage::FileWriter& writer, storage::SnapshotContents contents)
    : selection_(selection),
      world_(std::move(world)),
      file_(&writer),
      consequence_(fmt::format("no snapshot was written in step {}", step.number)),
      time_(step.time),
      contents_(contents) {
  const storage::Hdf5Object& file = writer.root();
  file.set("openPMD", "1.1.0");
  file.set("openPMDextension", std::uint32_t{0});
  file.set("basePath", "/data/%T/");
  file.set("meshesPath", "meshes/");
  file.set("particlesPath", "particles/");
  file.set("iterationEncoding", "fileBased");
  file.set("iterationFormat", file_name_pattern);
  file.set("software", "Rondo");
  file.set("softwareVersion", RONDO_VERSION);
  file.set("date", fmt::format("{:%Y-%m-%d %H:%M:%S} +0000", fmt::gmtime(std::time(nullptr))));

  iteration_ = file.add_group("data").add_group(std::to_string(step.number));
  iteration_.set("time", step.time);
  iteration_.set("dt", step.dt);
  iteration_.set("timeUnitSI", 1.0);
  meshes_ = iteration_.add_group("meshes");
  particles_ = iteration_.add_group("particles");
}

bool Snapshot::wants(std::string_view field_name) { return writer_.wants_field(field_name); }

}  // namespace rondo
