#include "app_api/storage/shelf.hpp"

#include <fmt/format.h>

#include <charconv>

#include "app_api/storage/draft.hpp"
#include "app_api/storage/seal.hpp"

namespace rondo::storage {

namespace fs = std::filesystem;

std::string file_name_of_step(std::int64_t step) { return fmt::format("step_{:08}.h5", step); }

FilesByStep files_of_steps(const fs::path& folder, std::string_view extension) {
  FilesByStep found;
  if (!fs::is_directory(folder)) return found;
  for (const fs::path& file : fs::directory_iterator(folder)) {
    const std::string name = file.filename();
    std::int64_t step = 0;
    std::from_chars(name.data() + (name.find('_') + 1), name.data() + name.size(), step);
    if (name == file_name_of_step(step).append(extension)) found[step] = file;
  }
  return found;
}

std::optional<fs::path> Shelf::newest_whole() {
  const auto pass_over = [](const fs::path& file, std::string_view reason) {
    fmt::print(stderr, "warning: passing over the checkpoint {}: {}\n", file.string(), reason);
  };
  for (const auto& [step, file] : files_of_steps(folder_, draft_extension))
    pass_over(file, "it is torn, as its run ended while writing it");
  for (const auto& [step, file] : files_of_steps(folder_)) {
    const std::string damage = damage_to(file);
    if (damage.empty()) return file;
    pass_over(damaged_.emplace_back(file), damage);
  }
  return std::nullopt;
}

void Shelf::set_aside_damaged() {
  for (const auto& [step, file] : files_of_steps(folder_, draft_extension)) fs::remove(file);
  for (const fs::path& file : std::exchange(damaged_, {})) fs::rename(file, file.string() + ".damaged");
}

void Shelf::add(std::int64_t step, int most, const std::function<void(const Node&)>& fill) const {
  Draft draft(file_of(step));
  Node file = Node::create(draft.path(), file_of(step), seal_bytes);
  fill(file);
  file.close();
  seal(draft.path());
  draft.publish();

  for (int kept = 0; const auto& [earlier, path] : files_of_steps(folder_)) {
    if (earlier <= step && ++kept > most) fs::remove(path);
  }
}

}  // namespace rondo::storage
