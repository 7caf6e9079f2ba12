#pragma once

#include "comm/base/process_list.hpp"

namespace rondo::comm {

/// The processes of a communicator, by rank. Those of a world, or every n-th of them, take the same room in any job.
class Members {
 public:
  Members(Group group) : ends_{group.size} {
    list_.runs.push_back({static_cast<std::uint32_t>(group.first), static_cast<std::uint32_t>(group.size)});
  }
  Members(const std::vector<ProcessId>& processes) : list_(processes) {
    for (const ProcessList::Run& run : list_.runs) ends_.push_back((ends_.empty() ? 0 : ends_.back()) + run.count);
  }

  int size() const { return ends_.back(); }
  ProcessId operator[](int rank) const {
    if (rank < ends_.front()) return ProcessId{list_.runs.front().at(rank)};
    const std::size_t run = std::ranges::upper_bound(ends_, rank) - ends_.begin();
    return ProcessId{list_.runs[run].at(rank - ends_[run - 1])};
  }
  const ProcessList& list() const { return list_; }

 private:
  ProcessList list_;
  /// The rank after the last of each run.
  std::vector<int> ends_;
};

}  // namespace rondo::comm
