#include "app_api/files/partial_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>

namespace rondo::storage {

PartialFile::PartialFile(const Folder& folder, std::string_view name)
    : folder_(folder),
      name_(name),
      partial_name_(std::string(name).append(partial_extension)),
      what_(folder.describe("write", name)) {
  // A rank of an earlier attempt, on a host that has gone dark, may still write to a file that was left here.
  unlink(stable_path().c_str());
  file_ = folder.open(partial_name_, O_RDWR | O_CREAT | O_TRUNC);
  checked(file_.get(), what_);
}

PartialFile::~PartialFile() {
  if (file_) unlink(stable_path().c_str());
}

Descriptor PartialFile::publish() {
  flush_to_disk(file_, what_);
  if (!is_in_place()) throw Error("cannot " + what_ + ": it was removed while it was written");
  folder_.rename(partial_name_, name_);
  folder_.flush_to_disk();
  return std::move(file_);
}

void write_file(const Folder& folder, std::string_view name, std::string_view text) {
  PartialFile file(folder, name);
  file.append(text);
  file.publish();
}

void set_aside_changed(const Folder& folder, std::string_view name) {
  if (!folder.has(name)) return;
  const std::string aside = folder.unused_name(name);
  folder.rename(name, aside);
  fmt::print(stderr, "warning: {} was changed or replaced; the run writes its own again, and keeps that file as {}\n",
             (folder.path() / name).string(), aside);
}

void repair_file(const Folder& folder, std::string_view name, std::string_view text) {
  if (folder.has(name) && folder.read(name) == text) return;
  set_aside_changed(folder, name);
  write_file(folder, name, text);
}

}  // namespace rondo::storage
