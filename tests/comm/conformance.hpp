#pragma once

#include <dlfcn.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <vector>

#include "tests/comm/beds/beds.hpp"

namespace rondo::test {

/// What carries a job's messages, and how its ranks wait.
struct Bed {
  std::string_view name;
  bool fibres = false;
  int nodes = 1;
  comm::Settings settings = {};
  std::vector<int> sizes = {1, 2, 3, 4, 7, 12};
};

/// Sleeps at once, has credit for hardly a message, and may not read another process.
inline const comm::Settings starved{.wait = comm::WaitMode::sleep, .unmatched_limit_bytes = 4096, .single_copy = false};

/// Returns the beds whose ranks can block outside Rondo. The tests of verbs and fabric set the variables.
inline std::vector<Bed> beds_of_processes() {
  std::vector<Bed> beds = {{.name = "processes"},
                           {.name = "starved_processes", .settings = starved},
                           {.name = "tcp", .settings = network_only},
                           {.name = "starved_on_three_nodes", .nodes = 3, .settings = starved}};
  // The device may be emulated. Hundreds of pairs that connect at once then keep each other waiting for a minute.
  const auto on_rdma = [](comm::Transports transports) {
    return comm::Settings{.transports = transports, .connect_timeout_seconds = 300, .host_timeout_seconds = 300};
  };
  if (std::getenv("RONDO_TEST_VERBS") != nullptr) {
    beds.push_back({.name = "verbs", .settings = on_rdma({.shm = false, .tcp = false}), .sizes = {2, 5}});
  }
  if (std::getenv("RONDO_TEST_FABRIC") != nullptr) {
    // Loading libfabric takes tenths of a second, which this spares each forked rank.
    dlopen("libfabric.so.1", RTLD_NOW);
    beds.push_back(
        {.name = "fabric", .settings = on_rdma({.shm = false, .tcp = false, .verbs = false}), .sizes = {2, 5}});
  }
  return beds;
}

inline const auto all_beds = [] {
  std::vector<Bed> beds = beds_of_processes();
  beds.push_back({.name = "fibres", .fibres = true});
  beds.push_back({.name = "fibres_on_five_nodes", .fibres = true, .nodes = 5});
  return testing::ValuesIn(beds);
}();

inline std::string bed_name(const testing::TestParamInfo<Bed>& bed) { return std::string(bed.param.name); }

/// A test of what comm promises on any bed.
class Conformance : public testing::TestWithParam<Bed> {
 protected:
  static void run(int ranks, const Body& body) {
    const Bed& bed = GetParam();
    if (bed.fibres) return run_as_fibres({ranks, bed.nodes}, bed.settings, body);
    run_as_processes({ranks, bed.nodes}, bed.settings, body);
  }

  static void run_at_several_sizes(const Body& body) {
    for (const int ranks : GetParam().sizes) {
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
