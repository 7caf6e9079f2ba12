#pragma once

#include <sys/resource.h>

#include <functional>
#include <list>
#include <optional>

#include "launch/agent/line_buffer.hpp"
#include "launch/agent/rank_process.hpp"
#include "launch/protocol/channel.hpp"
#include "launch/protocol/messages.hpp"
#include "launch/protocol/shared_rank_status.hpp"

namespace rondo::launch {

/// One rank as its agent sees it. It passes the rank's output, messages and cause of death on to the launcher.
class WatchedRank {
 public:
  using Report = std::function<void(const FromAgent&)>;

  WatchedRank(asio::io_context& loop, RankProcess child, const RankInfo& info, comm::NodeMemory& memory,
              std::int64_t earlier_oom_kills, Report report);

  int rank() const { return info_.rank; }
  int cores() const { return info_.cores; }
  /// The pid is 0 if the rank was adopted.
  pid_t pid() const { return pid_; }
  bool alive() const { return alive_; }
  RankState state() const;
  /// Returns what the rank has recorded, on the host's clock. Call it once the rank has ended.
  std::optional<comm::RankTrace> read_trace() const;
  /// The folder is open only for rank 0 of a traced simulation. It stays the run's own if it is renamed.
  const Descriptor& results_folder() const { return results_folder_; }

  /// A rank that has not joined yet gets the message when it joins.
  void send(const ToRank& message);

  /// Signals the rank's whole process group.
  void signal(int number) const;
  /// Signals only those of the rank's processes that handle SIGUSR1. A program that joins later gets it then.
  void pass_on_sigusr1();
  void give_input(std::string_view bytes);

  void pause_output(bool paused);
  /// Reports all the output that is left, once no process can add to it.
  void flush_output();

  /// Reports how the process ended, from its status and usage as `wait4` returned them.
  void ended(int wait_status, const rusage& usage);
  /// The agent cannot stop an adopted rank. The rank counts as ended from now on, and awaits its `JobExit`.
  void end_if_adopted();

 private:
  enum class Stage { started, joined, finalized };

  void receive(const VersionInfo& peer);
  void receive(const Finalized& finalized);
  void receive(comm::WaitReport wait_report);
  void receive(const ResultsFolderOpened& folder);
  /// All other messages are for the launcher.
  void receive(const auto& message) { report_(message); }
  void on_closed();
  void forward_output(Stream stream, std::string_view bytes);
  void report_end();
  void release_memory_if_gone();
  FailedRank as_failed() const { return {info_.rank, host_, program_pid_, *status_}; }

  RankInfo info_;
  Report report_;
  std::string host_ = topology::host_name();
  comm::NodeMemory& memory_;
  comm::Mapping<SharedRankStatus> status_;
  pid_t pid_;
  /// The pid of the process that joined. It differs from `pid_` if a script started the program.
  pid_t program_pid_;
  std::int64_t earlier_oom_kills_;
  Stage stage_ = Stage::started;
  bool alive_ = true;
  bool link_closed_ = false;
  /// While a SIGUSR1 waits for the program to join, these are the processes that have had it.
  std::optional<std::vector<pid_t>> had_sigusr1_;
  std::vector<ToRank> unsent_;
  comm::Nanoseconds ended_at_ = 0;
  Descriptor results_folder_;

  Descriptor kill_pipe_;
  Channel<FromRank, ToRank> link_;
  std::optional<ByteStream> in_;
  /// Both are in the order of `Stream`.
  std::list<ByteStream> outputs_;
  std::array<LineBuffer, 2> lines_;
};

}  // namespace rondo::launch
