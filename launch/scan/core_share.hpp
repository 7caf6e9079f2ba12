#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "launch/scan/scan.hpp"

namespace rondo::launch {

/// How the runs of a scan share the cores.
struct CoreShare {
  std::size_t runs_at_once = 1;
  /// The ranks of each run, and the options that give it its share. A run that is alone has neither, and is placed as
  /// `rondo run` would.
  int ranks = 0;
  std::vector<std::string> options = {};
};

/// Puts as many pending runs side by side as this machine's cores and memory allow. On other hosts, or if the runs ask
/// for different cores or fix their blocks, each run has all of them in turn.
CoreShare share_cores(std::span<const ScanRun> runs);

}  // namespace rondo::launch
