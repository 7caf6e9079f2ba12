#pragma once

#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>
#include <filesystem>
#include <string_view>

#include "topology/descriptor.hpp"
#include "topology/machine.hpp"

namespace rondo::launch {

inline rlimit limit_on_open_files() {
  rlimit limit{};
  checked(getrlimit(RLIMIT_NOFILE, &limit), "read the limit on open files");
  return limit;
}

/// Raises the soft limit so that `more` descriptors fit, for the sake of `count` `things`, such as "ranks".
inline void make_room_for_descriptors(std::size_t more, std::size_t count, std::string_view things) {
  const rlim_t need = more + std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  rlimit limit = limit_on_open_files();
  if (need > limit.rlim_max) {
    throw InputError(fmt::format(
        "{0} {1} on {2} need {3} file descriptors, and the hard limit on open files is {4}; raise it (ulimit -Hn) or "
        "start fewer {1}",
        count, things, topology::host_name(), need, limit.rlim_max));
  }
  limit.rlim_cur = std::max(limit.rlim_cur, need);
  checked(setrlimit(RLIMIT_NOFILE, &limit), "raise the limit on open files");
}

}  // namespace rondo::launch
