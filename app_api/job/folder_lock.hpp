#pragma once

#include <filesystem>

#include "topology/descriptor.hpp"

namespace rondo::job {

inline constexpr std::string_view lock_file = ".lock";

/// Keeps other runs out of a folder. The kernel lets go of it when the process ends, however that happens.
class FolderLock {
 public:
  /// Lets go of any other folder. Throws an `InputError` if a live run has this one.
  void take(const std::filesystem::path& folder);

 private:
  Descriptor held_;
};

}  // namespace rondo::job
