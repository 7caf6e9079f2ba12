#pragma once

#include <map>
#include <vector>

#include "comm/memory/node_memory.hpp"

namespace rondo::launch {

/// Counts a host's live ranks and the CPUs that they may use between them, and publishes both to waiting ranks.
class LoadCounter {
 public:
  explicit LoadCounter(comm::NodeLoad& load) : load_(load) {}

  void add(int rank, const std::vector<int>& cpus) {
    for (const int cpu : cpus_[rank] = cpus) ++users_[cpu];
    publish();
  }

  void remove(int rank) {
    for (const int cpu : cpus_.at(rank)) {
      if (--users_[cpu] == 0) users_.erase(cpu);
    }
    cpus_.erase(rank);
    publish();
  }

  /// The CPUs of each live rank, by its number.
  const std::map<int, std::vector<int>>& cpus() const { return cpus_; }

 private:
  void publish() {
    load_.live_ranks = static_cast<int>(cpus_.size());
    load_.usable_cpus = static_cast<int>(users_.size());
  }

  comm::NodeLoad& load_;
  std::map<int, std::vector<int>> cpus_;
  /// How many ranks may run on each CPU.
  std::map<int, int> users_;
};

}  // namespace rondo::launch
