#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace rondo::launch {

/// An agent never reports `unknown` or `waiting`. The launcher sets those two.
enum class Activity : std::uint8_t { unknown, uninitialised, running, waiting, stopped, on_disk, finalised, ended };

/// A rank at one moment. It is observed from outside, so it may be computing, stuck or stopped.
struct RankState {
  int rank = 0;
  int pid = 0;
  Activity activity = Activity::unknown;
  std::optional<std::int64_t> step = std::nullopt;
  std::string phase = {};
  std::int64_t resident_bytes = 0;
  double seconds_waited = 0;
  int tcp_peers = 0;
  int verbs_peers = 0;
  int fabric_peers = 0;
  /// The frames of its main thread, outermost first, or one line that says why there are none.
  std::vector<std::string> stack = {};

  // The launcher fills in the rest.
  std::string host = {};
  int shm_peers = 0;
  /// The call in which the rank waits.
  std::string call = {};
  /// Whether another rank waits for this one, which itself waits for none.
  bool holds_up_others = false;
};

}  // namespace rondo::launch
