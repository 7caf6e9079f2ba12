#pragma once

#include <fmt/format.h>

#include <filesystem>

#include "topology/base/descriptor_limit.hpp"
#include "topology/machine/machine.hpp"

namespace rondo::launch {

/// Makes sure that `more` descriptors can be opened, or else throws an `InputError` that says that `count` `things`,
/// such as "ranks", are too many.
inline void make_room_for_descriptors(std::size_t more, std::size_t count, std::string_view things) {
  const rlim_t need = more + std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  const rlimit limit = limit_on_open_files();
  if (need > limit.rlim_max) {
    throw InputError(fmt::format(
        "{0} {1} on {2} need {3} file descriptors, and the hard limit on open files is {4}; raise it (ulimit -Hn) or "
        "start fewer {1}",
        count, things, topology::host_name(), need, limit.rlim_max));
  }
  if (need > limit.rlim_cur) allow_more_descriptors(need - limit.rlim_cur);
}

}  // namespace rondo::launch
