#include "topology/cpu_quota.hpp"

#include <algorithm>
#include <fstream>

#include "topology/cgroups.hpp"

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
  for (const std::filesystem::path& group : cgroup_folders("cpu", root)) {
    if (const auto quota = quota_of(group)) least = std::min(*quota, least.value_or(*quota));
  }
  return least;
}

}  // namespace rondo::topology
