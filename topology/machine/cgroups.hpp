#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

/// What the cgroups (v1 or v2) of this process limit and count. `root` stands for "/", so that a test can supply its
/// own /proc and /sys.
namespace rondo::topology {

/// The CPU time, in cores, that the process may use, if any cgroup sets a limit.
std::optional<double> cpu_quota(const std::filesystem::path& root = "/");

struct MemoryLimit {
  double bytes = 0;
  bool set_by_cgroup = false;
};

/// The machine's physical memory, or what the cgroups allow if that is less.
MemoryLimit memory_limit(const std::filesystem::path& root = "/");

/// How many processes the out-of-memory killer has ended, in the smallest group around this process that counts them.
std::int64_t oom_kills(const std::filesystem::path& root = "/");

}  // namespace rondo::topology
