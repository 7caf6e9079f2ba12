#include "app_api/files/step_folder.hpp"

#include <fmt/format.h>

#include <charconv>

namespace rondo::storage {

std::string file_name_of_step(std::int64_t step) { return fmt::format("step_{:08}.h5", step); }

void StepFolder::notice_loss(const Folder& results) {
  if (!folder_ || results.has_at(name_, *folder_)) return;
  const bool is_removed = folder_->is_removed();
  was_removed_ = was_removed_ || is_removed;
  fmt::print(stderr, "warning: {} was {} with all of its files; it is made again for the next one\n",
             (results.path() / name_).string(), is_removed ? "removed" : "moved");
  folder_.reset();
}

const Folder& StepFolder::open_for_writing(const Folder& results) {
  notice_loss(results);
  if (folder_) return *folder_;
  const std::string path = results.path() / name_;
  results.make_subfolder(name_);
  adopt(results);
  if (!folder_) throw Error(fmt::format("cannot write to {}: it is not a folder", path));
  if (!files().empty()) {
    throw Error(
        fmt::format("{} has been replaced by a folder with files that this run did not write there; put the run's own "
                    "back, and go on with --restart",
                    path));
  }
  return *folder_;
}

FilesByStep files_of_steps(const Folder& folder, std::string_view extension) {
  FilesByStep found;
  for (const std::string& name : folder.names()) {
    std::int64_t step = 0;
    std::from_chars(name.data() + (name.find('_') + 1), name.data() + name.size(), step);
    if (name == file_name_of_step(step).append(extension)) found[step] = name;
  }
  return found;
}

}  // namespace rondo::storage
