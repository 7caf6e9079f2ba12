#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "topology/base/descriptor.hpp"
#include "topology/machine/machine.hpp"

namespace rondo::launch {

/// Raises the soft limit on open files by `more`, or as far as the hard limit allows.
inline void allow_more_descriptors(rlim_t more) {
  rlimit limit = resource_limit(RLIMIT_NOFILE);
  limit.rlim_cur = std::min(limit.rlim_cur + more, limit.rlim_max);
  checked(setrlimit(RLIMIT_NOFILE, &limit), "raise the limit on open files");
}

/// Makes sure that `more` descriptors can be opened, or else throws an `InputError` that says that `count` `things`,
/// such as "ranks", are too many.
inline void make_room_for_descriptors(std::size_t more, std::size_t count, std::string_view things) {
  const rlim_t need = more + std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  const rlimit limit = resource_limit(RLIMIT_NOFILE);
  if (need > limit.rlim_max) {
    throw InputError(fmt::format(
        "{0} {1} on {2} need {3} file descriptors, and the hard limit on open files is {4}; raise it (ulimit -Hn) or "
        "start fewer {1}",
        count, things, topology::host_name(), need, limit.rlim_max));
  }
  if (need > limit.rlim_cur) allow_more_descriptors(need - limit.rlim_cur);
}

}  // namespace rondo::launch
