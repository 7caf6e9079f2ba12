#pragma once

#include <filesystem>
#include <optional>

namespace rondo::topology {

/// The CPU time, in cores, that the cgroups (v1 or v2) above this process allow it, if any sets a limit.
/// `root` stands for "/", so that a test can supply its own /proc and /sys.
std::optional<double> cpu_quota(const std::filesystem::path& root = "/");

}  // namespace rondo::topology
