#pragma once

#include <filesystem>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "launch/protocol/messages.hpp"

namespace rondo::launch {

/// What --ship carries: rondo, the program, its deck, and the shared libraries of the first two.
///
/// The start script reads the `manifest`, names the libraries that its host lacks, and unpacks the `parcels` into a
/// temporary folder. Each of those two lists ends with an empty line.
class ShippedFiles {
 public:
  explicit ShippedFiles(std::span<const std::string> command);

  /// A line "NUMBER NAME PATH" for each library.
  std::shared_ptr<const std::string> manifest() const { return manifest_; }

  /// For each file, a line "SIZE PLACE" and its bytes. A file is read once, however many hosts get it.
  std::vector<std::shared_ptr<const std::string>> parcels(const std::set<int>& lacking_libraries);

 private:
  struct Item {
    std::filesystem::path file;
    /// Within the folder on the host.
    std::filesystem::path place;
    bool is_library = false;
    std::shared_ptr<const std::string> parcel = nullptr;
  };

  std::vector<Item> items_;
  std::shared_ptr<const std::string> manifest_;
};

/// The agent's side: the program as it runs on this host. That is unchanged unless the host was shipped to.
Program as_shipped(Program program);

}  // namespace rondo::launch
