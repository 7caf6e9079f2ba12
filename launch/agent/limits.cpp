#include "launch/agent/limits.hpp"

#include <fmt/format.h>

#include <fstream>

#include "comm/memory/node_memory.hpp"
#include "launch/agent/rank_process.hpp"
#include "launch/os/descriptor_limit.hpp"

namespace rondo::launch {

SocketLimits read_socket_limits() {
  SocketLimits limits{static_cast<std::int64_t>(resource_limit(RLIMIT_NOFILE).rlim_max)};
  std::ifstream("/proc/sys/fs/file-max") >> limits.descriptors_in_all;
  std::ifstream("/proc/sys/net/core/somaxconn") >> limits.backlog;
  if (int first = 0, last = 0; std::ifstream("/proc/sys/net/ipv4/ip_local_port_range") >> first >> last) {
    limits.local_ports = last - first + 1;
  }
  return limits;
}

void make_room_for_ranks(std::size_t ranks, std::size_t cores) {
  // These are the shared memory, rank 0's input, and the child's ends of the pipes while a rank is being started.
  constexpr std::size_t others = 12;
  make_room_for_descriptors(others + cores + ranks * descriptors_per_rank, ranks, "ranks");
}

void check_ranks_on_host(std::size_t ranks, const std::string& host) {
  if (ranks <= comm::max_processes_per_node) return;
  throw InputError(fmt::format("{} ranks are too many for {}: a node runs at most {}; name more hosts with --host",
                               ranks, host, comm::max_processes_per_node));
}

}  // namespace rondo::launch
