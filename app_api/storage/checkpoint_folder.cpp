#include "app_api/storage/checkpoint_folder.hpp"

#include <fmt/format.h>

#include <limits>

#include "app_api/files/partial_file.hpp"

namespace rondo::storage {

Hdf5Object CheckpointFolder::open(std::int64_t step) const {
  return Hdf5Object::open(folder().stable_path(file_name_of_step(step)), path_of(step));
}

void CheckpointFolder::pass_over(const std::string& name, std::string_view reason) const {
  fmt::print(stderr, "warning: passing over the checkpoint {}: {}\n", (folder().path() / name).string(), reason);
}

std::optional<std::int64_t> CheckpointFolder::newest_whole(const CrcOfFile& crc_of) {
  for (const auto& [step, name] : files(partial_extension))
    pass_over(name, "it is torn, as its run ended while writing it");
  return newest_whole_before(std::numeric_limits<std::int64_t>::max(), crc_of);
}

std::optional<std::int64_t> CheckpointFolder::newest_whole_before(std::int64_t limit, const CrcOfFile& crc_of) {
  for (const auto& [step, name] : files()) {
    if (step >= limit) continue;
    const std::string damage = damage_to(folder(), name, crc_of);
    if (damage.empty()) return step;
    pass_over(damaged_.emplace_back(name), damage);
  }
  return std::nullopt;
}

void CheckpointFolder::set_aside_damaged() {
  for (const auto& [step, name] : files(partial_extension)) folder().remove(name);
  for (const std::string& name : std::exchange(damaged_, {})) folder().rename(name, name + ".damaged");
}

void remove_old_checkpoints(const Folder& folder, std::int64_t step, int most) {
  for (int kept = 0; const auto& [earlier, name] : files_of_steps(folder)) {
    if (earlier <= step && ++kept > most) folder.remove(name);
  }
}

}  // namespace rondo::storage
