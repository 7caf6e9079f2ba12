#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "topology/base/descriptor.hpp"

namespace rondo::storage {

/// An open folder. Names are looked up in the folder itself, so they stay its own whatever takes over its path.
class Folder {
 public:
  /// Returns nothing if there is no folder at the path.
  static std::optional<Folder> find(const std::filesystem::path& path);
  std::optional<Folder> find_subfolder(std::string_view name) const;
  Folder duplicate() const;

  /// Returns the path by which the folder was opened, or the one that it has been renamed to.
  std::filesystem::path path() const;
  bool has_moved() const;
  bool is_removed() const;
  /// Returns a path to the entry that leads through the open folder, for libraries that take only paths.
  std::filesystem::path stable_path(std::string_view name) const;
  /// Returns a text such as "write beam.out/history.csv", for an error.
  std::string describe(std::string_view action, std::string_view name) const;

  std::vector<std::string> names() const;
  bool has(std::string_view name) const;
  /// Whether the name still leads to this open file or folder.
  bool has_at(std::string_view name, const Descriptor& file) const;
  bool has_at(std::string_view name, const Folder& folder) const { return has_at(name, folder.descriptor_); }
  /// Returns the first of STEM.1, STEM.2... that is not taken.
  std::string unused_name(std::string_view stem) const;

  /// The descriptor is empty if the file cannot be opened, and errno says why.
  Descriptor open(std::string_view name, int flags) const;
  std::string read(std::string_view name) const;

  /// A folder that is there already is no error.
  void make_subfolder(std::string_view name) const;
  void rename(std::string_view from, std::string_view to) const;
  /// A file that is absent is no error.
  void remove(std::string_view name) const;
  void flush_to_disk() const;

 private:
  static std::optional<Folder> find(int parent, const std::filesystem::path& name, std::filesystem::path path);
  Folder(Descriptor descriptor, std::filesystem::path path)
      : descriptor_(std::move(descriptor)), path_(std::move(path)) {}

  Descriptor descriptor_;
  std::filesystem::path path_;
};

// In these, `what` completes "cannot ..." in an error.

off_t size_of(const Descriptor& file, std::string_view what);
void write_all(const Descriptor& file, std::string_view bytes, std::string_view what);
void flush_to_disk(const Descriptor& file, std::string_view what);
/// Returns the next bytes from `offset` on, up to 64 KiB of them. It is empty at the end of the file.
std::string read_block(const Descriptor& file, off_t offset, std::string_view what);

}  // namespace rondo::storage
