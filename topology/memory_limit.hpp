#pragma once

#include <filesystem>

namespace rondo::topology {

struct MemoryLimit {
  double bytes = 0;
  bool set_by_cgroup = false;
};

/// The machine's physical memory, or what the cgroups (v1 or v2) above this process allow it if that is less.
/// `root` stands for "/", so that a test can supply its own cgroups.
MemoryLimit memory_limit(const std::filesystem::path& root = "/");

}  // namespace rondo::topology
