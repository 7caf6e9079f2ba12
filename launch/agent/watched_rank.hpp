#pragma once

#include <functional>
#include <optional>

#include "launch/agent/line_buffer.hpp"
#include "launch/agent/spawn.hpp"
#include "launch/channel.hpp"
#include "launch/protocol.hpp"
#include "launch/rank_status.hpp"

namespace rondo::launch {

/// One rank as its agent sees it. It turns what the process writes, says and dies of into news for the launcher.
class WatchedRank {
 public:
  using Report = std::function<void(const FromAgent&)>;

  WatchedRank(asio::io_context& loop, Child child, const Welcome& welcome, comm::NodeMemory& node, Report report);

  pid_t pid() const { return pid_; }
  bool alive() const { return alive_; }

  /// Reaches the rank's whole process group.
  void signal(int number) const;
  void give_input(std::string_view bytes);

  void pause_output();
  void resume_output();
  /// Reports all the output that is left, once no process can add to it.
  void flush_output();

  /// Gives the verdict on the process, from its status as `waitpid` returned it.
  void ended(int wait_status);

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
  void receive(const Progress& progress);
  void receive(const Finalized& finalized);
  void receive(const Failure& failure);
  Culprit culprit() const { return {welcome_.rank, host_, program_pid_, *status_}; }

  Welcome welcome_;
  Report report_;
  std::string host_ = topology::host_name();
  comm::Mapping<RankStatus> status_;
  pid_t pid_;
  /// Of the process that joined, which a script may have started.
  pid_t program_pid_;
  Stage stage_ = Stage::started;
  bool alive_ = true;

  Descriptor lifeline_;
  Channel<FromRank, ToRank> link_;
  std::optional<ByteStream> in_;
  OutputPipe out_;
  OutputPipe err_;
};

}  // namespace rondo::launch
