#include "launch/agent/limits.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include <filesystem>
#include <fstream>
#include <limits>

#include "launch/agent/child.hpp"

namespace rondo::launch {
namespace {

rlimit limit_on_open_files() {
  rlimit limit{};
  checked(getrlimit(RLIMIT_NOFILE, &limit), "read the limit on open files");
  return limit;
}

}  // namespace

SocketLimits read_socket_limits() {
  // What a container hides is taken to be ample.
  constexpr std::int64_t ample = std::numeric_limits<int>::max();
  SocketLimits limits{static_cast<std::int64_t>(limit_on_open_files().rlim_max), ample, ample, ample};
  std::ifstream("/proc/sys/fs/file-max") >> limits.descriptors_in_all;
  std::ifstream("/proc/sys/net/core/somaxconn") >> limits.backlog;
  if (int first = 0, last = 0; std::ifstream("/proc/sys/net/ipv4/ip_local_port_range") >> first >> last) {
    limits.local_ports = last - first + 1;
  }
  return limits;
}

void make_room_for_descriptors(std::size_t ranks, std::size_t cores) {
  // The node's memory, rank 0's input, and the far ends of the pipes of the rank being started.
  constexpr std::size_t others = 12;
  const std::size_t in_use = std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  const rlim_t need = in_use + others + cores + ranks * descriptors_per_child;

  rlimit limit = limit_on_open_files();
  if (need > limit.rlim_max) {
    throw InputError(fmt::format(
        "{} ranks on {} need {} file descriptors, and the hard limit on open files is {}; raise it (ulimit -Hn) or "
        "start fewer ranks",
        ranks, topology::host_name(), need, limit.rlim_max));
  }
  limit.rlim_cur = std::max(limit.rlim_cur, need);
  checked(setrlimit(RLIMIT_NOFILE, &limit), "raise the limit on open files");
}

}  // namespace rondo::launch
