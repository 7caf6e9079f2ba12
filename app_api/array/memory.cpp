#include "app_api/array/memory.hpp"

#include <fmt/format.h>

#include <rondo/kernel.hpp>

#include "topology/machine/cgroups.hpp"

namespace rondo::detail {
namespace {

const topology::MemoryLimit& host_memory() {
  static const topology::MemoryLimit limit = topology::memory_limit();
  return limit;
}

}  // namespace

std::vector<int> ranks_on_this_host(const Communicator& ranks) {
  const std::vector<int> hosts = ranks.nodes();
  std::vector<int> sharers;
  for (int rank = 0; rank < ranks.size(); ++rank) {
    if (hosts[rank] == hosts[ranks.rank()]) sharers.push_back(rank);
  }
  return sharers;
}

void require_memory(std::string_view what, double bytes) {
  const topology::MemoryLimit& limit = host_memory();
  if (bytes <= limit.bytes) return;
  throw InputError(
      fmt::format("{} would take {:.1f} GiB on one node, and {} {:.1f} GiB; use fewer cells (grid.cells) or "
                  "particles (per_cell), or more nodes",
                  what, bytes / 0x1p30, limit.set_by_cgroup ? "its cgroup allows" : "it has", limit.bytes / 0x1p30));
}

void require_memory_for_run(const Communicator& world, double total_bytes) {
  const std::size_t sharers = ranks_on_this_host(world).size();
  require_memory(fmt::format("the fields and particles of {} of {} ranks", sharers, world.size()),
                 total_bytes * static_cast<double>(sharers) / world.size());
}

void require_memory_for_array(const std::string& label, double bytes) {
  if (bytes > host_memory().bytes) require_memory(fmt::format("the array '{}'", label), bytes);
}

}  // namespace rondo::detail
