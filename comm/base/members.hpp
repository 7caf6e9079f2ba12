#pragma once

#include "comm/base/packed_table.hpp"
#include "comm/base/process_list.hpp"

namespace rondo::comm {

/// The processes of a communicator, by rank. Those of a world, or every n-th of them, take the same room in any job.
/// Any others take a table, which duplicates of the communicator share.
class Members {
 public:
  Members(Group group) : run_{static_cast<std::uint32_t>(group.first), static_cast<std::uint32_t>(group.size)} {}
  Members(const std::vector<ProcessId>& processes) {
    const ProcessList list(processes);
    run_ = list.runs.at(0);
    run_.count = processes.size();
    if (list.runs.size() > 1) table_ = PackedTable(processes);
  }

  int size() const { return static_cast<int>(run_.count); }
  ProcessId operator[](int rank) const { return ProcessId{table_.empty() ? run_.at(rank) : table_[rank]}; }
  bool contains(ProcessId process) const {
    if (table_.empty() && run_.step == 1) return static_cast<std::uint32_t>(process) - run_.first < run_.count;
    return std::ranges::any_of(std::views::iota(0, size()), [&](int rank) { return (*this)[rank] == process; });
  }

  ProcessList list() const {
    ProcessList all;
    if (table_.empty()) all.runs.push_back(run_);
    for (int rank = 0; !table_.empty() && rank < size(); ++rank) all.push_back((*this)[rank]);
    return all;
  }

 private:
  /// Beside a table, only its count has a meaning.
  ProcessList::Run run_;
  PackedTable table_;
};

}  // namespace rondo::comm
