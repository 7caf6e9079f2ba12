#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>
#include <vector>

/// `root` stands for "/", so that a test can supply its own /proc and /sys.
namespace rondo::topology {

/// The folders of this process's cgroups and all above them, nearest first: those of v2, and of v1 for `controller`.
/// Some may not exist, since a container may mount its own group as the top while /proc names it from the host's.
std::vector<std::filesystem::path> cgroup_folders(std::string_view controller, const std::filesystem::path& root);

/// How many processes the out-of-memory killer has taken, in the smallest group around this one that counts them.
std::int64_t oom_kills(const std::filesystem::path& root = "/");

}  // namespace rondo::topology
