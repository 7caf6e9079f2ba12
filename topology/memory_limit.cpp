#include "topology/memory_limit.hpp"

#include <unistd.h>

#include <fstream>

#include "topology/cgroups.hpp"

namespace rondo::topology {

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

}  // namespace rondo::topology
