#pragma once

#include <filesystem>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "launch/protocol/messages.hpp"

namespace rondo::launch {

/// What --ship carries: rondo and the programs, their shared libraries, and the decks.
///
/// The start script reads the `manifest`, names the libraries that its host lacks, and unpacks the `packed_files` into
/// a temporary folder. Each of those two lists ends with an empty line.
class ShippedFiles {
 public:
  explicit ShippedFiles(std::span<const Program> programs);

  /// A line "NUMBER NAME PATH" for each library.
  std::shared_ptr<const std::string> manifest() const { return manifest_; }

  /// For each file, a line "SIZE PLACE" and its bytes. A file is read once, however many hosts get it.
  std::vector<std::shared_ptr<const std::string>> packed_files(const std::set<int>& lacking_libraries);

 private:
  struct Item {
    std::filesystem::path file;
    /// Its path within the temporary folder on the host.
    std::filesystem::path place;
    bool is_library = false;
    std::shared_ptr<const std::string> packed = nullptr;
  };

  std::vector<Item> items_;
  std::shared_ptr<const std::string> manifest_;
};

/// Gives an agent the program as it runs on its host, which is unchanged unless files were shipped there.
Program as_shipped(Program program);

}  // namespace rondo::launch
