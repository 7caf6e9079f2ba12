#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <tuple>
#include <variant>
#include <vector>

#include "comm/settings.hpp"
#include "comm/shm/node_memory.hpp"
#include "launch/console.hpp"
#include "launch/failure.hpp"
#include "topology/placement.hpp"

/// What the processes of a job say to one another: launcher <-> one agent for each node <-> that node's ranks.
/// Each link is a stream of bytes, and the lower end speaks first.
namespace rondo::launch {

inline constexpr std::string_view version = RONDO_VERSION;

/// Tells a rank the descriptors of its link and of the node's memory, as "LINK MEMORY".
inline constexpr const char* agent_variable = "RONDO_AGENT";

/// Opens every link. Its place and layout never change, so that any two versions can tell that they differ.
struct Hello {
  std::string version;
  std::string host;
  int pid = 0;
  static auto fields(auto& self) { return std::tie(self.version, self.host, self.pid); }
};

struct Progress {
  std::string line;
  static auto fields(auto& self) { return std::tie(self.line); }
};

// Between a rank and its agent.

struct Welcome {
  int rank = 0;
  int size = 1;
  int local_rank = 0;
  int local_size = 1;
  int cores = 1;
  comm::Settings settings = {};
  /// Holds the rank's `RankStatus`.
  comm::Segment status = {};
  /// Holds the node's `CrashLatch`.
  comm::Segment crash_latch = {};
};

struct Finalized {};

using FromRank = std::variant<Hello, Progress, Finalized, Failure>;
using ToRank = std::variant<Welcome>;

// From an agent to the launcher.

struct Capacity {
  int slots = 0;
};

/// Whole lines, unless the stream has ended or one line is too long to hold.
struct Output {
  int rank = 0;
  Stream stream = Stream::out;
  std::string text;
  static auto fields(auto& self) { return std::tie(self.rank, self.stream, self.text); }
};

/// Asks for the next `Input`.
struct InputTaken {};

struct RankJoined {
  int rank = 0;
};

struct RankEnded {
  int rank = 0;
};

/// A rank exited with 0 and never joined. That is a failure if any rank of the job ever does join.
struct Deserted {
  Failure failure;
  static auto fields(auto& self) { return std::tie(self.failure); }
};

/// No process of the job is left on the node, and all its output has been sent.
struct Finished {};

using FromAgent =
    std::variant<Hello, Capacity, Output, Progress, InputTaken, RankJoined, RankEnded, Deserted, Failure, Finished>;

// From the launcher to an agent. Closing the link kills the node's ranks and ends the agent.

struct Start {
  /// The program's path, then its arguments.
  std::vector<std::string> command;
  /// Those that run on this node.
  std::vector<int> ranks;
  int size = 0;
  topology::Policy placement;
  comm::Settings settings;
  static auto fields(auto& self) {
    return std::tie(self.command, self.ranks, self.size, self.placement, self.settings);
  }
};

/// For rank 0's standard input. Empty at its end.
struct Input {
  std::string bytes;
  static auto fields(auto& self) { return std::tie(self.bytes); }
};

/// Lets the agent send as much output again. Output thus waits in the ranks, and never ahead of news of a failure.
struct OutputShown {
  std::size_t bytes = 0;
};

struct Signal {
  int number = 0;
};

/// Sends the ranks a signal, and kills whatever is left after the grace.
struct Stop {
  int signal = 0;
  double grace_seconds = 0;
};

using ToAgent = std::variant<Start, Input, OutputShown, Signal, Stop>;

}  // namespace rondo::launch
