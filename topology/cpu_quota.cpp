#include "topology/cpu_quota.hpp"

#include <algorithm>
#include <fstream>
#include <string>

namespace rondo::topology {
namespace {

/// The limit that one cgroup sets. With none, v2 says "max" and v1 says -1.
std::optional<double> quota_of(const std::filesystem::path& group) {
  double quota = 0;
  double period = 0;
  if (std::ifstream v2{group / "cpu.max"}) {
    v2 >> quota >> period;
  } else {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return quota / period;
}

}  // namespace

std::optional<double> cpu_quota(const std::filesystem::path& root) {
  std::optional<double> least;
  std::ifstream memberships(root / "proc/self/cgroup");
  // Each line is ID:CONTROLLERS:PATH, and v2 lists no controllers.
  for (std::string id, controllers, path;
       std::getline(std::getline(std::getline(memberships, id, ':'), controllers, ':'), path);) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    // A container may mount its own group as the top while the path names it from the host's: the walk up covers both.
    for (std::filesystem::path group = path;; group = group.parent_path()) {
      if (const auto quota = quota_of(root / "sys/fs/cgroup" / controllers / group.relative_path())) {
        least = std::min(*quota, least.value_or(*quota));
      }
      if (!group.has_relative_path()) break;
    }
  }
  return least;
}

}  // namespace rondo::topology
