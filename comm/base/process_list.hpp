#pragma once

#include <algorithm>
#include <compare>
#include <initializer_list>
#include <iterator>
#include <ranges>
#include <vector>

#include "comm/base/process_id.hpp"

namespace rondo::comm {

/// A sequence of processes, held as runs of equal steps. A world, or every n-th rank of it, is one run however large
/// the job, so a message that names such a list to every host stays short.
class ProcessList {
 public:
  struct Run {
    std::uint32_t first = 0;
    std::uint32_t count = 1;
    /// It wraps round in a run that falls.
    std::uint32_t step = 1;

    std::uint32_t at(std::uint32_t place) const { return first + place * step; }
    auto operator<=>(const Run&) const = default;
  };

  struct Iterator {
    using value_type = ProcessId;
    using difference_type = std::ptrdiff_t;

    ProcessId operator*() const { return ProcessId{run->at(place)}; }
    Iterator& operator++() { return *this = place + 1 < run->count ? Iterator{run, place + 1} : Iterator{run + 1, 0}; }
    Iterator operator++(int) {
      const Iterator before = *this;
      ++*this;
      return before;
    }
    bool operator==(const Iterator&) const = default;

    const Run* run = nullptr;
    std::uint32_t place = 0;
  };

  ProcessList() = default;
  ProcessList(std::initializer_list<ProcessId> processes) {
    for (const ProcessId process : processes) push_back(process);
  }
  template <class Range>
    requires(!std::same_as<Range, ProcessList> && std::same_as<std::ranges::range_value_t<Range>, ProcessId>)
  ProcessList(const Range& processes) {
    for (const ProcessId process : processes) push_back(process);
  }

  void push_back(ProcessId process) {
    const auto id = static_cast<std::uint32_t>(process);
    if (!runs.empty() && runs.back().count == 1) runs.back().step = id - runs.back().first;
    if (!runs.empty() && runs.back().at(runs.back().count) == id) {
      ++runs.back().count;
    } else {
      runs.push_back({id});
    }
  }

  Iterator begin() const { return {runs.data()}; }
  Iterator end() const { return {runs.data() + runs.size()}; }
  bool empty() const { return runs.empty(); }

  std::vector<ProcessId> expand() const {
    std::vector<ProcessId> processes;
    std::ranges::copy(begin(), end(), std::back_inserter(processes));
    return processes;
  }

  /// The list must be in rising order.
  bool contains(ProcessId process) const {
    const auto id = static_cast<std::uint32_t>(process);
    const auto next = std::ranges::upper_bound(runs, id, {}, &Run::first);
    if (next == runs.begin()) return false;
    const auto [first, count, step] = *std::prev(next);
    return (id - first) % step == 0 && (id - first) / step < count;
  }

  auto operator<=>(const ProcessList&) const = default;

  std::vector<Run> runs;
};

}  // namespace rondo::comm
