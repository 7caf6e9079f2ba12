#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace rondo::storage {

inline constexpr std::string_view draft_extension = ".part";

/// A file that is written under another name, so that its own never shows half of it. Unless it is published, it is
/// removed again and whatever had that name stays.
class Draft {
 public:
  /// Makes the file's folder, if need be.
  explicit Draft(std::filesystem::path file);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft();

  const std::filesystem::path& path() const { return draft_; }
  /// Gives the file its name. When this returns, both would outlast a power cut.
  void publish();

 private:
  std::filesystem::path file_;
  std::filesystem::path draft_;
};

/// For a file or a folder. A failure is reported as one to write `shown_as`.
void flush_to_disk(const std::filesystem::path& path, const std::filesystem::path& shown_as);

/// Makes or replaces a file through a `Draft`.
void write_file(const std::filesystem::path& file, std::string_view text);
std::string read_file(const std::filesystem::path& file);

}  // namespace rondo::storage
