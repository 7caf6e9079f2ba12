#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace rondo::comm {

/// Names a process for the whole job, whichever communicators it is in. The launcher numbers processes from 0 in the
/// order in which it starts them.
enum class ProcessId : std::uint32_t {};

inline std::size_t index_of(ProcessId process) { return static_cast<std::size_t>(process); }

/// Processes that were started together.
struct Group {
  ProcessId first{};
  int size = 1;

  ProcessId at(int rank) const { return static_cast<ProcessId>(index_of(first) + rank); }
  bool contains(ProcessId process) const { return first <= process && process < at(size); }

  std::vector<ProcessId> members() const {
    std::vector<ProcessId> all(size);
    for (int rank = 0; rank < size; ++rank) all[rank] = at(rank);
    return all;
  }
};

}  // namespace rondo::comm
