#include "app_api/files/folder.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <cstdio>

namespace rondo::storage {
namespace {

namespace fs = std::filesystem;

bool leads_to(int folder, const fs::path& name, const Descriptor& file) {
  struct stat opened = {};
  struct stat named = {};
  return fstat(file.get(), &opened) == 0 && fstatat(folder, name.c_str(), &named, 0) == 0 &&
         opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

fs::path link_to(const Descriptor& file) { return fmt::format("/proc/self/fd/{}", file.get()); }

}  // namespace

std::optional<Folder> Folder::find(int parent, const fs::path& name, fs::path path) {
  Descriptor folder(openat(parent, name.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (folder) return Folder(std::move(folder), std::move(path));
  if (errno != ENOENT && errno != ENOTDIR) throw_errno("open the folder " + path.string());
  return std::nullopt;
}

std::optional<Folder> Folder::find(const fs::path& path) { return find(AT_FDCWD, path, path); }

std::optional<Folder> Folder::find_subfolder(std::string_view name) const {
  return find(descriptor_.get(), name, path() / name);
}

Folder Folder::duplicate() const {
  return {Descriptor(checked(fcntl(descriptor_.get(), F_DUPFD_CLOEXEC, 0), "open the folder " + path_.string())),
          path_};
}

bool Folder::has_moved() const { return !leads_to(AT_FDCWD, path_, descriptor_); }

fs::path Folder::path() const {
  std::error_code unknown;
  const fs::path now = has_moved() ? fs::read_symlink(link_to(descriptor_), unknown) : path_;
  return now.empty() ? path_ : now;
}

bool Folder::is_removed() const {
  // A network file system fails the call instead.
  struct stat facts = {};
  return fstat(descriptor_.get(), &facts) != 0 || facts.st_nlink == 0;
}

fs::path Folder::stable_path(std::string_view name) const { return link_to(descriptor_) / name; }

std::string Folder::describe(std::string_view action, std::string_view name) const {
  return fmt::format("{} {}", action, (path() / name).string());
}

std::vector<std::string> Folder::names() const {
  std::error_code error;
  std::vector<std::string> found;
  for (const fs::path& entry : fs::directory_iterator(stable_path(""), error)) found.push_back(entry.filename());
  if (error) throw Error(fmt::format("cannot list {}: {}", path().string(), error.message()));
  return found;
}

bool Folder::has(std::string_view name) const {
  struct stat entry = {};
  return fstatat(descriptor_.get(), std::string(name).c_str(), &entry, AT_SYMLINK_NOFOLLOW) == 0;
}

bool Folder::has_at(std::string_view name, const Descriptor& file) const {
  return leads_to(descriptor_.get(), name, file);
}

std::string Folder::unused_name(std::string_view stem) const {
  for (int number = 1;; ++number) {
    if (std::string name = fmt::format("{}.{}", stem, number); !has(name)) return name;
  }
}

Descriptor Folder::open(std::string_view name, int flags) const {
  return Descriptor(openat(descriptor_.get(), std::string(name).c_str(), flags | O_CLOEXEC, 0666));
}

std::string Folder::read(std::string_view name) const {
  const std::string what = describe("read", name);
  const Descriptor file = open(name, O_RDONLY);
  checked(file.get(), what);
  std::string text;
  for (std::string block; !(block = read_block(file, std::ssize(text), what)).empty();) text += block;
  return text;
}

void Folder::make_subfolder(std::string_view name) const {
  const std::string what = describe("make the folder", name);
  if (mkdirat(descriptor_.get(), std::string(name).c_str(), 0777) != 0 && errno != EEXIST) throw_errno(what);
}

void Folder::rename(std::string_view from, std::string_view to) const {
  const std::string what = describe("write", to);
  checked(renameat(descriptor_.get(), std::string(from).c_str(), descriptor_.get(), std::string(to).c_str()), what);
}

void Folder::remove(std::string_view name) const {
  const std::string what = describe("remove", name);
  if (unlinkat(descriptor_.get(), std::string(name).c_str(), 0) != 0 && errno != ENOENT) throw_errno(what);
}

void Folder::flush_to_disk() const { storage::flush_to_disk(descriptor_, describe("write", "")); }

off_t size_of(const Descriptor& file, std::string_view what) {
  struct stat facts = {};
  checked(fstat(file.get(), &facts), what);
  return facts.st_size;
}

void write_all(const Descriptor& file, std::string_view bytes, std::string_view what) {
  while (!bytes.empty()) {
    bytes.remove_prefix(checked(TEMP_FAILURE_RETRY(write(file.get(), bytes.data(), bytes.size())), what));
  }
}

void flush_to_disk(const Descriptor& file, std::string_view what) {
  // Some file systems have no way to flush a folder.
  if (fsync(file.get()) != 0 && errno != EINVAL) throw_errno(what);
}

std::string read_block(const Descriptor& file, off_t offset, std::string_view what) {
  std::string block(64 << 10, '\0');
  block.resize(checked(TEMP_FAILURE_RETRY(pread(file.get(), block.data(), block.size(), offset)), what));
  return block;
}

}  // namespace rondo::storage
