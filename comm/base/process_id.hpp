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

  std::vector<ProcessId> members() const {
    std::vector<ProcessId> all(size);
    for (int rank = 0; rank < size; ++rank) all[rank] = at(rank);
    return all;
  }
};

/// Holds a value for every process, present or still to be spawned. Looking up a new one invalidates references.
template <class T>
class ByProcess {
 public:
  explicit ByProcess(std::size_t expected = 0) : values_(expected) {}

  T& operator[](ProcessId process) {
    if (index_of(process) >= values_.size()) grow_to(index_of(process) + 1);
    return values_[index_of(process)];
  }

  auto begin() { return values_.begin(); }
  auto end() { return values_.end(); }

 private:
  [[gnu::noinline, gnu::cold]] void grow_to(std::size_t count) { values_.resize(count); }

  std::vector<T> values_;
};

}  // namespace rondo::comm
