#pragma once

#include <cstddef>

#include "launch/options/options.hpp"

namespace rondo::launch {

/// How the runs of a scan share the cores.
struct CoreShare {
  std::size_t runs_at_once = 1;
  /// What each run has. Both are 0 for a run that is alone, which is placed as `rondo run` would.
  int ranks = 0;
  int cores_per_rank = 0;
};

/// Puts as many of `runs` side by side as this machine's cores allow. On other hosts, each run has all of them in turn.
CoreShare share_cores(const Options& options, std::size_t runs);

}  // namespace rondo::launch
