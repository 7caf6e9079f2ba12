#include "launch/agent/watched_rank.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

#include "comm/trace/trace_buffer.hpp"
#include "launch/agent/process_facts.hpp"
#include "launch/os/stop_signals.hpp"
#include "launch/protocol/trace_clock.hpp"
#include "launch/report/quantities.hpp"
#include "topology/machine/cgroups.hpp"

namespace rondo::launch {

WatchedRank::WatchedRank(asio::io_context& loop, RankProcess child, const RankInfo& info, comm::NodeMemory& memory,
                         std::int64_t earlier_oom_kills, Report report)
    : info_(info),
      report_(std::move(report)),
      memory_(memory),
      status_(memory.map<SharedRankStatus>(info.status)),
      pid_(child.pid),
      program_pid_(child.pid),
      earlier_oom_kills_(earlier_oom_kills),
      kill_pipe_(std::move(child.kill_pipe)),
      link_(
          loop, std::move(child.link), [this](const auto& message) { this->receive(message); },
          [this] { on_closed(); }) {
  if (child.in) in_.emplace(loop, std::move(child.in));
  if (pid_ == 0) return;
  outputs_.emplace_back(loop, std::move(child.out), std::bind_front(&WatchedRank::forward_output, this, Stream::out));
  outputs_.emplace_back(loop, std::move(child.err), std::bind_front(&WatchedRank::forward_output, this, Stream::err));
}

RankState WatchedRank::state() const {
  if (!alive_) return {rank(), program_pid_, Activity::ended};
  const ProcessFacts process(program_pid_);
  const std::int64_t region_bytes = memory_.resident_region_bytes(static_cast<comm::ProcessId>(rank()));
  return {.rank = rank(),
          .pid = program_pid_,
          .activity = process.state == 'T'         ? Activity::stopped
                      : process.state == 'D'       ? Activity::on_disk
                      : stage_ == Stage::started   ? Activity::uninitialised
                      : stage_ == Stage::finalized ? Activity::finalised
                                                   : Activity::running,
          .step = status_->current_step(),
          .phase = std::string(status_->phase.view()),
          .resident_bytes = process.unshared_bytes + region_bytes,
          .seconds_waited = status_->seconds_waited,
          .tcp_peers = status_->connections.tcp,
          .verbs_peers = status_->connections.verbs,
          .fabric_peers = status_->connections.fabric};
}

std::optional<comm::RankTrace> WatchedRank::read_trace() const {
  if (status_->trace_offset == 0) return std::nullopt;
  const comm::TraceLimits limits(info_.world_info.processes);
  // A copy leaves the untouched pages unallocated, and stays still if the rank was adopted and lives on.
  std::vector<std::byte> copy(comm::TraceBuffer::bytes_for(limits));
  if (pread(memory_.descriptor(), copy.data(), copy.size(), status_->trace_offset) != std::ssize(copy))
    return std::nullopt;
  comm::TraceBuffer buffer(copy.data(), limits);
  buffer.close(ended_at_);
  comm::RankTrace trace = buffer.read();
  trace.rank = rank();
  trace.host = host_;
  shrink_trace(trace, limits);
  return trace;
}

void WatchedRank::send(const ToRank& message) {
  stage_ == Stage::started ? unsent_.push_back(message) : link_.send(message);
}

void WatchedRank::signal(int number) const {
  // Once the process has been reaped, its pid may be given to another.
  if (alive_ && pid_ != 0) kill(-pid_, number);
}

void WatchedRank::pass_on_sigusr1() {
  if (!alive_ || pid_ == 0) return;
  // /proc may belong to another PID namespace, and then says nothing of these processes.
  if (std::error_code absent; std::filesystem::read_symlink("/proc/self", absent) != std::to_string(getpid())) {
    return signal(SIGUSR1);
  }
  const std::vector<pid_t> handlers = processes_that_handle(SIGUSR1, pid_);
  for (const pid_t process : handlers) kill(process, SIGUSR1);
  if (stage_ == Stage::started) had_sigusr1_ = handlers;
}

void WatchedRank::give_input(std::string_view bytes) {
  if (!in_) return;
  if (bytes.empty()) return in_->close();
  in_->write(std::make_shared<std::string>(bytes), [this] { report_(InputTaken{}); });
}

void WatchedRank::forward_output(Stream stream, std::string_view bytes) {
  std::string text = lines_[static_cast<int>(stream)].add(bytes);
  if (!text.empty()) report_(Output{rank(), stream, std::move(text)});
}

void WatchedRank::pause_output(bool paused) {
  for (ByteStream& pipe : outputs_) pipe.set_paused(paused);
}

void WatchedRank::flush_output() {
  for (int stream = 0; ByteStream & pipe : outputs_) {
    pipe.drain();
    forward_output(static_cast<Stream>(stream++), {});
  }
}

void WatchedRank::receive(const VersionInfo& peer) {
  program_pid_ = peer.pid;
  if (peer.version != version) {
    report_(as_failed().blame(exit_status::failure, fmt::format("was built with Rondo {}", peer.version),
                              fmt::format("the launcher is {}; rebuild the program or use its own launcher", version)));
  } else if (stage_ != Stage::started) {
    report_(as_failed().blame(exit_status::failure, "started a second Rondo program",
                              "a rank joins its job once, so give each program a `rondo run` of its own"));
  } else {
    stage_ = Stage::joined;
    for (const pid_t process : had_sigusr1_ ? processes_that_handle(SIGUSR1, pid_) : std::vector<pid_t>()) {
      if (std::ranges::count(*had_sigusr1_, process) == 0) kill(process, SIGUSR1);
    }
    link_.send(info_);
    for (const ToRank& message : std::exchange(unsent_, {})) link_.send(message);
    report_(RankJoined{info_.rank});
  }
}

void WatchedRank::receive(const Finalized& /*finalized*/) {
  stage_ = Stage::finalized;
  end_if_adopted();
}

void WatchedRank::receive(comm::WaitReport wait_report) {
  wait_report.wait_state.look_up_line();
  report_(std::move(wait_report));
}

void WatchedRank::receive(const ResultsFolderOpened& folder) {
  if (rank() == 0) results_folder_ = Descriptor(open(folder.path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
}

/// An adopted rank keeps its link open until `JobExit`. If the job has ended, the launcher ignores this failure.
void WatchedRank::on_closed() {
  link_closed_ = true;
  if (pid_ != 0) return release_memory_if_gone();
  report_(as_failed().blame(exit_status::failure, "was killed, or exited without finalising"));
  end_if_adopted();
}

void WatchedRank::end_if_adopted() {
  if (pid_ == 0 && alive_) report_end();
}

void WatchedRank::ended(int wait_status, const rusage& usage) {
  link_.drain();
  const int status = exit_status::of_process(wait_status);
  // A scheduler may reach a script before the agent. The program behind it must then still get time for a checkpoint.
  if (const int signal = exit_status::signal_in(status); is_stop_signal(signal) && !link_closed_)
    report_(Terminated{signal, rank()});

  // The rank's own record comes first: a shell in front of it turns a crash into a mere status.
  if (const int crash = status_->crash_signal; crash != 0) {
    report_(as_failed().died_of(crash));
  } else if (status == exit_status::of_signal(SIGKILL) && topology::oom_kills() > earlier_oom_kills_) {
    // Only root can learn which process the kernel killed, so SIGKILL and a rise in its count must do as evidence.
    report_(as_failed().blame(exit_status::of_signal(SIGKILL), "was killed by the out-of-memory killer",
                              fmt::format("it had grown to {}, counting what it read of other ranks; "
                                          "ask for more memory, or spread the job over more nodes",
                                          as_size(1024.0 * usage.ru_maxrss))));
  } else if (WIFSIGNALED(wait_status)) {
    report_(as_failed().died_of(WTERMSIG(wait_status)));
  } else if (status != 0) {
    report_(as_failed().blame(status, fmt::format("exited with status {}", status)));
  } else if (stage_ == Stage::joined) {
    report_(as_failed().blame(exit_status::failure, "exited with status 0 without finalising"));
  } else if (stage_ == Stage::started) {
    report_(
        ExitedWithoutJoining{as_failed().blame(exit_status::failure, "exited with status 0 without initialising Rondo",
                                               "the ranks that did would wait for it for ever")});
  }
  report_end();
}

void WatchedRank::report_end() {
  alive_ = false;
  ended_at_ = trace_clock();
  unsent_.clear();
  release_memory_if_gone();
  report_(RankEnded{info_.rank});
}

/// A program can outlive the script that started it, as while it writes a checkpoint. Its link then stays open.
void WatchedRank::release_memory_if_gone() {
  if (pid_ != 0 && !alive_ && link_closed_) memory_.remove_process(static_cast<comm::ProcessId>(rank()));
}

}  // namespace rondo::launch
