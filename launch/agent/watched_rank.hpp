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

/// One rank as its agent sees it. It turns what the process writes, says and dies of into news for the launcher.
class WatchedRank {
 public:
  using Report = std::function<void(const FromAgent&)>;

  WatchedRank(asio::io_context& loop, RankProcess child, const Welcome& welcome, comm::NodeMemory& node,
              std::int64_t earlier_oom_kills, Report report);

  int rank() const { return welcome_.rank; }
  /// 0 if it was adopted.
  pid_t pid() const { return pid_; }
  bool alive() const { return alive_; }
  RankState sighting() const;

  /// A rank that has not joined hears it when it does.
  void send(const ToRank& message);

  /// Reaches the rank's whole process group.
  void signal(int number) const;
  /// Reaches only the processes of that group that it would not kill. A program that has yet to join gets it then.
  void pass_on_sigusr1();
  void give_input(std::string_view bytes);

  void pause_output();
  void resume_output();
  /// Reports all the output that is left, once no process can add to it.
  void flush_output();

  /// Gives the verdict on the process, from its status and usage as `wait4` returned them.
  void ended(int wait_status, const rusage& usage);
  /// An adopted rank is not the agent's to stop. It counts as ended from now on, and awaits its `JobExit`.
  void give_up_if_adopted();

 private:
  enum class Stage { started, joined, finalized };

  struct OutputPipe {
    OutputPipe(asio::io_context& loop, Descriptor reader, WatchedRank& writer, Stream which);
    void pass_on(std::string_view bytes);

    WatchedRank& rank;
    Stream stream;
    LineBuffer lines;
    ByteStream pipe;
  };

  void receive(const Hello& hello);
  void receive(const Finalized& finalized);
  /// All else is for the launcher.
  void receive(const auto& news) { report_(news); }
  void hang_up();
  bool fell_to_oom_killer(int wait_status) const;
  void report_end();
  FailedRank as_failed() const { return {welcome_.rank, host_, program_pid_, *status_}; }

  Welcome welcome_;
  Report report_;
  std::string host_ = topology::host_name();
  comm::Mapping<SharedRankStatus> status_;
  pid_t pid_;
  /// Of the process that joined, which a script may have started.
  pid_t program_pid_;
  std::int64_t earlier_oom_kills_;
  Stage stage_ = Stage::started;
  bool alive_ = true;
  /// While a SIGUSR1 waits for the program to join, these are the processes that have had it.
  std::optional<std::vector<pid_t>> had_sigusr1_;
  std::vector<ToRank> untold_;

  Descriptor lifeline_;
  Channel<FromRank, ToRank> link_;
  std::optional<ByteStream> in_;
  std::list<OutputPipe> outputs_;
};

}  // namespace rondo::launch
