#include "topology/cgroups.hpp"

#include <fmt/format.h>

#include <fstream>
#include <string>

namespace rondo::topology {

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
