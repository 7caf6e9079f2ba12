#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

namespace rondo::launch {

/// A rank at one moment, as seen from outside: it takes no part, so it may be computing, stuck or stopped.
struct RankState {
  /// Agents know nothing of `waiting`, and cannot say `unknown`.
  enum class State : std::uint8_t { unknown, uninitialised, running, waiting, stopped, on_disk, finalised, ended };

  int rank = 0;
  int pid = 0;
  State state = State::unknown;
  std::optional<std::int64_t> step = std::nullopt;
  std::string phase = {};
  std::int64_t resident_bytes = 0;
  double seconds_waited = 0;
  int tcp_peers = 0;
  int verbs_peers = 0;
  /// Of its main thread, outermost first; or one line that says why there is none.
  std::vector<std::string> stack = {};

  static auto fields(auto& self) {
    return std::tie(self.rank, self.pid, self.state, self.step, self.phase, self.resident_bytes, self.seconds_waited,
                    self.tcp_peers, self.verbs_peers, self.stack);
  }
};

}  // namespace rondo::launch
