#include "topology/machine/cgroups.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>
#include <vector>

namespace rondo::topology {
namespace {

/// The folders of this process's cgroups and all above them, nearest first: those of v2, and of v1 for `controller`.
/// Some may not exist, since a container may mount its own group as the top while /proc names it from the host's.
std::vector<std::filesystem::path> cgroup_folders(std::string_view controller, const std::filesystem::path& root) {
  std::vector<std::filesystem::path> folders;
  std::ifstream memberships(root / "proc/self/cgroup");
  // Each line is ID:CONTROLLERS:PATH, and v2 lists no controllers.
  for (std::string id, controllers, path;
       std::getline(std::getline(std::getline(memberships, id, ':'), controllers, ':'), path);) {
    if (!controllers.empty() && ("," + controllers + ",").find(fmt::format(",{},", controller)) == std::string::npos)
      continue;
    for (std::filesystem::path group = path;; group = group.parent_path()) {
      folders.push_back(root / "sys/fs/cgroup" / controllers / group.relative_path());
      if (!group.has_relative_path()) break;
    }
  }
  return folders;
}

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

MemoryLimit memory_limit(const std::filesystem::path& root) {
  MemoryLimit least{static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE))};
  for (const std::filesystem::path& folder : cgroup_folders("memory", root)) {
    // With no limit, v2 says "max" and v1 gives a huge number.
    for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
      std::ifstream file(folder / name);
      if (double bytes = 0; file >> bytes && bytes < least.bytes) least = {bytes, true};
    }
  }
  return least;
}

std::int64_t oom_kills(const std::filesystem::path& root) {
  std::vector<std::filesystem::path> tables;
  for (const std::filesystem::path& folder : cgroup_folders("memory", root))
    tables.insert(tables.end(), {folder / "memory.events", folder / "memory.oom_control"});
  // The top group of v2 has no table of its own.
  tables.push_back(root / "proc/vmstat");

  for (const std::filesystem::path& table : tables) {
    std::ifstream rows(table);
    std::int64_t count = 0;
    for (std::string name; rows >> name >> count;) {
      if (name == "oom_kill") return count;
    }
  }
  return 0;
}

}  // namespace rondo::topology
