#pragma once

#include <string>
#include <string_view>

#include "app_api/files/folder.hpp"

namespace rondo::storage {

inline constexpr std::string_view partial_extension = ".part";

/// A file that is written under another name, so that its own never shows half of it. Unless it is published, it is
/// removed again and whatever had that name stays.
class PartialFile {
 public:
  PartialFile(const Folder& folder, std::string_view name);
  PartialFile(const PartialFile&) = delete;
  PartialFile& operator=(const PartialFile&) = delete;
  ~PartialFile();

  /// The file is open for reading and writing.
  const Descriptor& descriptor() const { return file_; }
  std::filesystem::path path() const { return folder_.path() / partial_name_; }
  std::filesystem::path stable_path() const { return folder_.stable_path(partial_name_); }
  /// Returns a text such as "write FILE", for an error.
  const std::string& what() const { return what_; }

  /// Whether nobody has removed or replaced it.
  bool is_in_place() const { return folder_.has_at(partial_name_, file_); }

  void append(std::string_view bytes) const { write_all(file_, bytes, what_); }
  /// Gives the file its name, and returns it. By then its contents and its name would outlast a power cut.
  Descriptor publish();

 private:
  const Folder& folder_;
  std::string name_;
  std::string partial_name_;
  std::string what_;
  Descriptor file_;
};

/// Makes or replaces a file through a `PartialFile`.
void write_file(const Folder& folder, std::string_view name, std::string_view text);

/// Gives another name to a file of the run's that someone else has changed or replaced, if it is there, and says so.
void set_aside_changed(const Folder& folder, std::string_view name);
/// Writes the file again unless it still has this text.
void repair_file(const Folder& folder, std::string_view name, std::string_view text);

}  // namespace rondo::storage
