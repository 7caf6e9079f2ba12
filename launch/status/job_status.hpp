#pragma once

#include <functional>

#include "launch/protocol/rank_state.hpp"

namespace rondo::launch {

/// A job at one moment: what its agents saw, and what its launcher knows.
struct JobStatus {
  /// The launcher's pid.
  int job = 0;
  std::vector<std::string> command = {};
  std::string folder = {};
  double seconds = 0;
  int hosts = 0;
  /// Hosts whose agents have yet to report for the first time.
  std::vector<std::string> starting = {};
  /// The ranks are in the order of their numbers.
  std::vector<RankState> ranks = {};
};

using OnStatus = std::function<void(const JobStatus&)>;

/// Lines for a person, in which ranks that are in the same state share one.
std::string describe(const JobStatus& status);
/// A table with a line for each job.
std::string list(const std::vector<JobStatus>& jobs);
/// The form for scripts, which lists every rank separately.
std::string as_json(const std::vector<JobStatus>& jobs);

}  // namespace rondo::launch
