#pragma once

#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "comm/base/process_id.hpp"
#include "comm/base/settings.hpp"
#include "tests/simulator/random.hpp"

namespace rondo::sim {

inline constexpr int unlimited = std::numeric_limits<int>::max();

/// How the machines behave. By default they do nothing wrong.
struct Conditions {
  /// Until a rank that could run does.
  Delay turn{2e-6};
  /// Between two ranks. Each pair keeps its order, and no two pairs do.
  Delay wire{25e-6};
  /// Between a rank and the launcher, likewise.
  Delay launcher{200e-6};
  /// How many frames from one rank to another may be unread.
  int frames_per_link = 4;

  /// How many calls a listener's queue holds, and how long it takes to answer one.
  int backlog = unlimited;
  double answer_seconds = 100e-6;
  double refusal_chance = 0;
  /// For each host. A pair that cannot have an RDMA endpoint at both ends uses TCP, and a call without a socket fails.
  int endpoints = 0;
  int sockets = unlimited;
  /// The chance that memory cannot be registered for a get or put.
  double unregistered_chance = 0;
};

/// As by SIGSTOP and SIGCONT.
struct Stop {
  comm::ProcessId process{};
  double at_seconds = 0;
  double for_seconds = 0;
};

/// The launcher takes it for an ordinary end, so the other ranks have to find out for themselves.
struct Death {
  comm::ProcessId process{};
  double at_seconds = 0;
};

struct Scenario {
  std::uint64_t seed = 1;
  /// Of each rank, numbered from 0.
  std::vector<int> hosts = {};
  comm::Settings settings = {};
  /// Without it, connections are lazy.
  std::optional<comm::RingPacing> ring = std::nullopt;
  Conditions conditions = {};
  std::optional<Stop> stop = std::nullopt;
  std::optional<Death> death = std::nullopt;
};

/// What one host's network has seen.
struct HostCounts {
  /// Packets that asked for a connection and found its queue full.
  std::int64_t overflows = 0;
  /// Calls to it that ran out of time, or were refused.
  std::int64_t timeouts = 0;
  std::int64_t refusals = 0;
  int longest_queue = 0;
  /// In use at the end.
  int sockets = 0;
  int endpoints = 0;
};

enum class Ending {
  completed,
  /// By the deadlock detector.
  deadlocked,
  /// A rank threw.
  failed,
  /// In silence.
  hung,
};

struct Outcome {
  Ending ending = Ending::hung;
  std::string report = "the job hung in silence";
  double seconds = 0;
  std::vector<comm::ProcessId> deadlocked_processes;
  std::int64_t queries = 0;
  std::vector<HostCounts> hosts;
  /// Differs between any two runs that differ in the time of an event or in the frames that crossed the network.
  std::uint64_t trace = 0;
};

}  // namespace rondo::sim
