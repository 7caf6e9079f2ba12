#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "comm/base/host_map.hpp"
#include "comm/base/settings.hpp"
#include "comm/connect/handshake.hpp"
#include "comm/connect/peer_directory.hpp"
#include "comm/hangs/wait_report.hpp"
#include "comm/memory/node_memory.hpp"
#include "comm/trace/rank_trace.hpp"
#include "launch/os/environment.hpp"
#include "launch/protocol/rank_state.hpp"
#include "launch/report/console.hpp"
#include "launch/report/failure.hpp"
#include "topology/placement/devices.hpp"
#include "topology/placement/placement.hpp"

/// What the processes of a job say to one another: launcher <-> one agent for each host <-> that host's ranks. Each
/// link is a stream of bytes, and the end further from the launcher sends first.
namespace rondo::launch {

/// Lets one function take several kinds of message.
template <class Message, class... Kinds>
concept OneOf = (std::same_as<Message, Kinds> || ...);

inline constexpr std::string_view version = RONDO_VERSION;

/// Tells a rank the descriptors of its link and of the host's memory, as "LINK MEMORY".
inline constexpr const char* agent_variable = "RONDO_AGENT";

/// This is the first message on every link. Its index and layout never change, so that any two versions can tell that
/// they differ.
struct VersionInfo {
  std::string version;
  std::string host;
  int pid = 0;
};

inline VersionInfo own_version_info() { return {std::string(version), topology::host_name(), getpid()}; }

struct Progress {
  std::string line;
};

/// Something for the user to know, which ends nothing.
struct Notice {
  std::string text;
  /// Of the notices that have the same topic, only the job's first is shown.
  std::string topic = {};
};

/// The program answers SIGTERM by saving its state. `saved_step` is that of its newest checkpoint, or 0.
struct CheckpointReport {
  std::int64_t saved_step = 0;
};

/// The ranks that start together: the job's first, or those of one spawn. In all other messages, and in reports, a rank
/// goes by the number of its process.
struct WorldInfo {
  comm::Group group = {};
  comm::ProcessList parents = {};
  /// The job's live processes, these included.
  int processes = 1;
  /// The slots of all the job's hosts, taken or free.
  int slots = 1;
  /// This is empty if connections are made on demand.
  std::optional<comm::RingPacing> ring = std::nullopt;
  comm::Settings settings = {};
  /// Whether the launcher would start these ranks again after a death.
  bool may_be_retried = false;
  /// Whether each of these ranks is told to `Listen` as soon as it has joined.
  bool uses_network = false;
  comm::HostMap hosts = {};
};

// Between ranks and the launcher, through their agents.

/// Sent once the job needs the network. Each rank answers with `Listening`.
struct Listen {
  comm::Secret secret;
  comm::PortRange ports;
  comm::HostAddresses host;
};

struct Listening {
  int rank = 0;
  std::uint16_t port = 0;
  /// The RDMA device that the rank has opened, or else why it has none.
  comm::OpenedDevice device = {};
  std::string why_no_rdma = {};
};

/// Asks where a process listens. A `comm::PeerDirectory` answers, once it does.
struct AddressRequest {
  /// The rank that asks.
  int rank = 0;
  comm::ProcessId peer{};
};

struct SpawnRequest {
  /// The rank that awaits the answer.
  int rank = 0;
  comm::ProcessList parents;
  std::vector<std::string> command;
  std::string folder;
  int ranks = 0;
  std::string hosts;
};

/// Answers `SpawnRequest`. Unless there is a refusal, the agents have started the children.
struct Spawned {
  int rank = 0;
  comm::Group children = {};
  std::string refusal = {};
};

/// What the launcher keeps for retries travels in pieces of at most this size.
inline constexpr std::size_t bytes_per_piece = 64 << 10;

/// Gives the launcher a piece to keep for later attempts of the job, or asks for one. An empty piece ends the bytes.
struct RetryRequest {
  /// The rank that awaits the answer.
  int rank = 0;
  bool keeps = false;
  std::string name = {};
  std::int64_t offset = 0;
  std::string bytes = {};
};

struct RetryAnswer {
  int rank = 0;
  bool is_kept = false;
  std::string bytes = {};
};

/// A rank that gave a `comm::WaitReport` is no longer blocked.
struct Resumed {
  int rank = 0;
};

/// The job is over, and the user has its report. Ranks that an agent adopted, rather than started, now exit.
struct JobExit {
  int status = 0;
};

// Between a rank and its agent.

/// The agent's answer to a rank's `VersionInfo`.
struct RankInfo {
  WorldInfo world_info = {};
  int rank = 0;
  int local_rank = 0;
  int local_size = 1;
  int cores = 1;
  /// Which of the programs that `:` joins this rank runs, from 0.
  int part = 0;
  topology::RankCpus local_cpus = {};
  /// Holds the rank's `SharedRankStatus`.
  comm::Segment status = {};
  /// Holds the host's `CrashLatch`.
  comm::Segment crash_latch = {};

  int rank_in_world() const { return rank - static_cast<int>(world_info.group.first); }
  void export_to_environment() const {
    export_variable("RONDO_RANK", rank_in_world());
    export_variable("RONDO_SIZE", world_info.group.size);
    export_variable("RONDO_LOCAL_RANK", local_rank);
    // This tells a rank's variables from equal ones that it has inherited.
    export_variable("RONDO_RANK_PID", getpid());
  }
};

struct Finalized {};

/// Tells where the trace belongs. The path is absolute.
struct ResultsFolderOpened {
  std::string path;
};

using FromRank =
    std::variant<VersionInfo, Progress, Notice, CheckpointReport, Listening, SpawnRequest, comm::WaitReport, Resumed,
                 Finalized, Failure, RetryRequest, ResultsFolderOpened, AddressRequest>;
using ToRank = std::variant<RankInfo, Listen, comm::PeerDirectory, Spawned, comm::WaitQuery, JobExit, RetryAnswer>;

// From an agent to the launcher.

/// What a host's kernel allows. A limit that cannot be read, as in some containers, is taken to be ample.
struct SocketLimits {
  static constexpr std::int64_t ample = std::numeric_limits<int>::max();

  /// The hard limit of each process, and that of all processes together.
  std::int64_t descriptors = ample;
  std::int64_t descriptors_in_all = ample * ample;
  std::int64_t backlog = ample;
  std::int64_t local_ports = ample;
};

struct HostResources {
  int cores = 0;
  SocketLimits limits = {};
  /// The ranks that were already running when the agent started.
  std::vector<int> adopted = {};
};

/// Answers `Start`: the ranks have their places in the host's shared memory.
struct Started {};

struct Heartbeat {};

/// One of the `stop_signals` has come to this host, as it does to every process when a scheduler ends the job.
struct Terminated {
  int signal = 0;
  /// The rank whose script has died of it, unless it came to the agent itself.
  std::optional<int> rank = std::nullopt;
};

/// Whole lines, unless the stream has ended or one line is too long to hold.
struct Output {
  int rank = 0;
  Stream stream = Stream::out;
  std::string text;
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
struct ExitedWithoutJoining {
  Failure failure;
};

/// Answers the `StateRequest` of that number.
struct StateReply {
  std::uint64_t request = 0;
  std::vector<RankState> ranks = {};
};

/// The launcher fills in its time, and sends the probe back at once.
struct ClockProbe {
  comm::Nanoseconds agent_time = 0;
  comm::Nanoseconds launcher_time = 0;
};

/// The agent has sent each of its ranks' `comm::RankTrace`, and has the results folder. It finishes only after it has
/// got the traces of all ranks, and then `WriteTrace`.
struct TraceAwaited {};

/// Answers `Stop`: no process that the agent started is left, and all output has been sent.
struct Finished {};

using FromAgent = std::variant<VersionInfo, HostResources, Started, Heartbeat, comm::HostAddresses, Listening,
                               SpawnRequest, comm::WaitReport, Resumed, Output, Progress, Notice, CheckpointReport,
                               InputTaken, RankJoined, RankEnded, ExitedWithoutJoining, Failure, StateReply, Finished,
                               Terminated, RetryRequest, ClockProbe, comm::RankTrace, TraceAwaited, AddressRequest>;

// From the launcher to an agent. Closing the link kills the host's ranks and ends the agent.

/// Makes a remote agent send a `Heartbeat` every second, and end if the launcher's host stops answering.
struct StartHeartbeat {
  std::string launcher_host;
  double timeout_seconds = 0;
};

/// The agent answers with its `comm::HostAddresses`, and tells each rank to `Listen`.
struct OpenNetwork {
  comm::Secret secret;
  comm::PortRange ports;
  comm::InterfaceFilter interfaces;
};

struct Program {
  /// The program's path, then its arguments. There are no words if the ranks are adopted.
  std::vector<std::string> command;
  std::string folder;
  /// These are added to the agent's environment, as "NAME=value".
  std::vector<std::string> variables;
  bool ignores_early_sigusr1 = false;
  /// The first of the world's ranks to run it.
  int first_rank = 0;
};

struct Start {
  std::vector<Program> programs;
  WorldInfo world_info;
  /// The ranks of the world that run on this host.
  std::vector<int> ranks;
  topology::Policy placement;
  /// How many cores a scheduler has given the job on this host.
  std::optional<int> granted_cores;
};

/// A piece of rank 0's standard input. An empty piece ends the input.
struct Input {
  std::string bytes;
};

/// Lets the agent send as much output again. Excess output thus waits in the ranks, and cannot delay a failure's
/// report.
struct OutputShown {
  std::size_t bytes = 0;
};

struct StateRequest {
  std::uint64_t number = 0;
  /// How long the agent may take over stack traces, or 0 for none.
  double seconds_for_stacks = 0;
};

struct Signal {
  int number = 0;
};

/// Sends the ranks a signal, and kills whatever is left after the grace.
struct Stop {
  int signal = 0;
  double grace_seconds = 0;
};

struct WriteTrace {};

using ToAgent =
    std::variant<StartHeartbeat, OpenNetwork, comm::PeerDirectory, Start, Spawned, comm::WaitQuery, Input, OutputShown,
                 StateRequest, Signal, Stop, JobExit, RetryAnswer, ClockProbe, comm::RankTrace, WriteTrace>;

}  // namespace rondo::launch
