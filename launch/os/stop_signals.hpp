#pragma once

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <vector>

namespace rondo::launch {

/// The signals by which a scheduler tells every process of a job that it is over, and which a simulation answers with
/// a checkpoint. LSF sends SIGUSR2 at the run limit, and SIGINT 10 s before the SIGTERM of `bkill`.
inline std::vector<int> stop_signals() {
  if (std::getenv("LSB_JOBID") != nullptr) return {SIGTERM, SIGUSR2, SIGINT};
  return {SIGTERM, SIGUSR2};
}

inline bool is_stop_signal(int signal) { return std::ranges::count(stop_signals(), signal) > 0; }

}  // namespace rondo::launch
