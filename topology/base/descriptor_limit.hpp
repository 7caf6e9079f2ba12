#pragma once

#include <sys/resource.h>

#include <algorithm>

#include "topology/base/descriptor.hpp"

namespace rondo {

inline rlimit limit_on_open_files() {
  rlimit limit{};
  checked(getrlimit(RLIMIT_NOFILE, &limit), "read the limit on open files");
  return limit;
}

/// Raises the soft limit on open files by `more`, or as far as the hard limit allows.
inline void allow_more_descriptors(rlim_t more) {
  rlimit limit = limit_on_open_files();
  limit.rlim_cur = std::min(limit.rlim_cur + more, limit.rlim_max);
  checked(setrlimit(RLIMIT_NOFILE, &limit), "raise the limit on open files");
}

}  // namespace rondo
