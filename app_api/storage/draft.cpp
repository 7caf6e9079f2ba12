#include "app_api/storage/draft.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdio>
#include <fstream>
#include <iterator>

#include "topology/descriptor.hpp"

namespace rondo::storage {

void flush_to_disk(const std::filesystem::path& path, const std::filesystem::path& shown_as) {
  const std::string what = "write " + shown_as.string();
  const Descriptor file(checked(open(path.c_str(), O_RDONLY | O_CLOEXEC), what));
  // Some file systems have no way to flush a folder.
  if (fsync(file.get()) != 0 && errno != EINVAL) throw_errno(what);
}

Draft::Draft(std::filesystem::path file) : file_(std::move(file)), draft_(file_.string().append(draft_extension)) {
  if (mkdir(file_.parent_path().c_str(), 0777) != 0 && errno != EEXIST) throw_errno("write " + file_.string());
}

Draft::~Draft() {
  if (!draft_.empty()) std::remove(draft_.c_str());
}

void Draft::publish() {
  flush_to_disk(draft_, file_);
  checked(std::rename(draft_.c_str(), file_.c_str()), "write " + file_.string());
  draft_.clear();
  flush_to_disk(file_.parent_path(), file_);
}

void write_file(const std::filesystem::path& file, std::string_view text) {
  Draft draft(file);
  std::ofstream stream(draft.path());
  stream << text;
  stream.close();
  if (!stream) throw_errno("write " + file.string());
  draft.publish();
}

std::string read_file(const std::filesystem::path& file) {
  std::ifstream stream(file);
  if (!stream) throw_errno("read " + file.string());
  return {std::istreambuf_iterator<char>(stream), {}};
}

}  // namespace rondo::storage
