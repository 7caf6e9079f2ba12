#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <vector>

#include "tests/comm/beds/beds.hpp"

namespace rondo::test {

enum class Bed {
  processes,
  /// Sleeps at once, has credit for hardly a message, and may not read another process.
  starved_processes,
  fibres,
  fibres_without_shared_memory,
};

inline const auto all_beds =
    testing::Values(Bed::processes, Bed::starved_processes, Bed::fibres, Bed::fibres_without_shared_memory);

inline std::string bed_name(const testing::TestParamInfo<Bed>& bed) {
  return std::array{"processes", "starved_processes", "fibres", "fibres_without_shared_memory"}.at(
      static_cast<int>(bed.param));
}

/// A test of what comm promises, whatever carries the messages and however ranks wait.
class Conformance : public testing::TestWithParam<Bed> {
 protected:
  static void run(int ranks, const Body& body) {
    switch (GetParam()) {
      case Bed::processes: return run_as_processes(ranks, {}, body);
      case Bed::starved_processes:
        return run_as_processes(
            ranks, {.wait = comm::WaitMode::sleep, .unmatched_limit_bytes = 4096, .single_copy = false}, body);
      case Bed::fibres: return run_as_fibres(ranks, Link::shared_memory, {}, body);
      case Bed::fibres_without_shared_memory: return run_as_fibres(ranks, Link::queues, {}, body);
    }
  }

  static void run_at_several_sizes(const Body& body) {
    for (const int ranks : {1, 2, 3, 4, 7, 12}) {
      SCOPED_TRACE(testing::Message() << ranks << " ranks");
      run(ranks, body);
    }
  }
};

/// Elements that differ from each other, and from those of any other pair of ranks.
inline std::vector<std::int64_t> pattern(std::size_t count, int from, int to = 0) {
  std::vector<std::int64_t> elements(count);
  for (std::size_t i = 0; i < count; ++i) elements[i] = (std::int64_t{from} * 1024 + to) << 32 | (i + 1);
  return elements;
}

/// What `part` gives for each rank, end to end.
inline std::vector<std::int64_t> joined(int ranks, const std::function<std::vector<std::int64_t>(int)>& part) {
  std::vector<std::int64_t> all;
  for (int rank = 0; rank < ranks; ++rank) std::ranges::copy(part(rank), std::back_inserter(all));
  return all;
}

/// The message of the `Error` that `call` throws.
inline std::string error_of(const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    return error.what();
  }
  return "nothing was thrown";
}

}  // namespace rondo::test
