#pragma once

#include <string>
#include <tuple>
#include <vector>

#include "launch/protocol/rank_state.hpp"

namespace rondo::launch {

/// A job at one moment: what its agents saw, and what its launcher knows.
struct JobStatus {
  struct Rank {
    RankState seen;
    std::string host;
    int shm_peers = 0;
    /// The call in which it waits.
    std::string call = {};
    /// Whether a rank waits for this one, which waits for none.
    bool holds_up_others = false;

    static auto fields(auto& self) {
      return std::tie(self.seen, self.host, self.shm_peers, self.call, self.holds_up_others);
    }
  };

  /// The launcher's pid.
  int job = 0;
  std::vector<std::string> command = {};
  std::string folder = {};
  double seconds = 0;
  int nodes = 0;
  /// Hosts whose agents have yet to report for the first time.
  std::vector<std::string> starting = {};
  /// In the order of their numbers.
  std::vector<Rank> ranks = {};

  static auto fields(auto& self) {
    return std::tie(self.job, self.command, self.folder, self.seconds, self.nodes, self.starting, self.ranks);
  }
};

/// Lines for a person, in which ranks that are in the same state share one.
std::string describe(const JobStatus& status);
/// A table with a line for each job.
std::string list(const std::vector<JobStatus>& jobs);
/// For scripts. It has every rank, and folds nothing.
std::string as_json(const std::vector<JobStatus>& jobs);

}  // namespace rondo::launch
