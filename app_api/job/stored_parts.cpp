#include "app_api/job/stored_parts.hpp"

namespace rondo::job {

void StoredParts::hold(std::vector<detail::StoredPart> parts) {
  parts_ = std::move(parts);
  Checkpoint::Archive archive(world_);
  pass_to(archive);
  can_checkpoint_ = !archive.is_empty();
  unset_values_ = archive.unset_values();
}

void StoredParts::require_finite(const std::string& consequence) const {
  Checkpoint::Archive archive(world_, consequence, unset_values_);
  pass_to(archive);
}

void StoredParts::save(storage::FileWriter& writer) const {
  Checkpoint::Archive archive(world_, writer);
  pass_to(archive);
}

void StoredParts::restore(const storage::FileReader& reader, const storage::Hdf5Object& file) const {
  Checkpoint::Archive archive(world_, reader, file);
  pass_to(archive);
  archive.require_all_particles_restored();
}

void StoredParts::show(Snapshot::Writer writer) const {
  Snapshot snapshot(writer);
  for (const detail::StoredPart& part : parts_) part.show(snapshot);
}

void StoredParts::pass_to(Checkpoint::Archive& archive) const {
  Checkpoint checkpoint(archive);
  for (const detail::StoredPart& part : parts_) part.keep(checkpoint);
}

}  // namespace rondo::job
