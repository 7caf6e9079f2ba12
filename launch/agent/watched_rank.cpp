#include "launch/agent/watched_rank.hpp"

#include <fmt/format.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "launch/agent/process_facts.hpp"
#include "launch/report/quantities.hpp"
#include "topology/machine/cgroups.hpp"

namespace rondo::launch {

WatchedRank::OutputPipe::OutputPipe(asio::io_context& loop, Descriptor reader, WatchedRank& writer, Stream which)
    : rank(writer), stream(which), pipe(loop, std::move(reader), [this](std::string_view bytes) { pass_on(bytes); }) {}

void WatchedRank::OutputPipe::pass_on(std::string_view bytes) {
  if (std::string text = lines.add(bytes); !text.empty())
    rank.report_(Output{rank.welcome_.rank, stream, std::move(text)});
}

WatchedRank::WatchedRank(asio::io_context& loop, RankProcess child, const Welcome& welcome, comm::NodeMemory& node,
                         std::int64_t earlier_oom_kills, Report report)
    : welcome_(welcome),
      report_(std::move(report)),
      status_(node.map<SharedRankStatus>(welcome.status)),
      pid_(child.pid),
      program_pid_(child.pid),
      earlier_oom_kills_(earlier_oom_kills),
      lifeline_(std::move(child.lifeline)),
      link_(
          loop, std::move(child.link), [this](const auto& message) { this->receive(message); }, [this] { hang_up(); }) {
  if (child.in) in_.emplace(loop, std::move(child.in));
  if (child.out) outputs_.emplace_back(loop, std::move(child.out), *this, Stream::out);
  if (child.err) outputs_.emplace_back(loop, std::move(child.err), *this, Stream::err);
}

RankState WatchedRank::sighting() const {
  using State = RankState::State;
  if (!alive_) return {rank(), program_pid_, State::ended};
  const ProcessFacts process(program_pid_);
  return {.rank = rank(),
          .pid = program_pid_,
          .state = process.state == 'T'         ? State::stopped
                   : process.state == 'D'       ? State::on_disk
                   : stage_ == Stage::started   ? State::uninitialised
                   : stage_ == Stage::finalized ? State::finalised
                                                : State::running,
          .step = status_->current_step(),
          .phase = std::string(status_->phase.view()),
          .resident_bytes = process.resident_bytes,
          .seconds_waited = status_->seconds_waited,
          .tcp_peers = status_->connections.tcp,
          .verbs_peers = status_->connections.verbs};
}

void WatchedRank::send(const ToRank& message) {
  stage_ == Stage::started ? untold_.push_back(message) : link_.send(message);
}

void WatchedRank::signal(int number) const {
  // Once the process has been reaped, its number may come to mean another.
  if (alive_ && pid_ != 0) kill(-pid_, number);
}

void WatchedRank::pass_on_sigusr1() {
  if (!alive_ || pid_ == 0) return;
  // /proc may belong to another PID namespace, and then says nothing of these processes.
  if (std::error_code absent; std::filesystem::read_symlink("/proc/self", absent) != std::to_string(getpid())) {
    return signal(SIGUSR1);
  }
  const std::vector<pid_t> takers = processes_that_take(SIGUSR1, pid_);
  for (const pid_t process : takers) kill(process, SIGUSR1);
  if (stage_ == Stage::started) had_sigusr1_ = takers;
}

void WatchedRank::give_input(std::string_view bytes) {
  if (!in_) return;
  if (bytes.empty()) return in_->close();
  in_->write(bytes, [this] { report_(InputTaken{}); });
}

void WatchedRank::pause_output() {
  for (OutputPipe& output : outputs_) output.pipe.pause();
}

void WatchedRank::resume_output() {
  for (OutputPipe& output : outputs_) output.pipe.resume();
}

void WatchedRank::flush_output() {
  for (OutputPipe& output : outputs_) {
    output.pipe.drain();
    output.pass_on({});
  }
}

void WatchedRank::receive(const Hello& hello) {
  program_pid_ = hello.pid;
  if (hello.version != version) {
    report_(as_failed().blame(exit_status::failure, fmt::format("was built with Rondo {}", hello.version),
                              fmt::format("the launcher is {}; rebuild the program or use its own launcher", version)));
  } else if (stage_ != Stage::started) {
    report_(as_failed().blame(exit_status::failure, "started a second Rondo program",
                              "a rank joins its job once, so give each program a `rondo run` of its own"));
  } else {
    stage_ = Stage::joined;
    for (const pid_t process : had_sigusr1_ ? processes_that_take(SIGUSR1, pid_) : std::vector<pid_t>()) {
      if (std::ranges::count(*had_sigusr1_, process) == 0) kill(process, SIGUSR1);
    }
    link_.send(welcome_);
    for (const ToRank& message : std::exchange(untold_, {})) link_.send(message);
    report_(RankJoined{welcome_.rank});
  }
}

void WatchedRank::receive(const Finalized& /*finalized*/) {
  stage_ = Stage::finalized;
  give_up_if_adopted();
}

/// An adopted rank stays until the launcher has given its verdict, so this is either a failure or too late to be one.
void WatchedRank::hang_up() {
  if (pid_ != 0) return;
  report_(as_failed().blame(exit_status::failure, "was killed, or exited without finalising"));
  give_up_if_adopted();
}

void WatchedRank::give_up_if_adopted() {
  if (pid_ == 0 && alive_) report_end();
}

/// The kernel tells only root whom it took, so this is the killer's signal together with a rise in its count.
bool WatchedRank::fell_to_oom_killer(int wait_status) const {
  const int as_shell_reads =
      WIFSIGNALED(wait_status) ? exit_status::of_signal(WTERMSIG(wait_status)) : WEXITSTATUS(wait_status);
  return as_shell_reads == exit_status::of_signal(SIGKILL) && topology::oom_kills() > earlier_oom_kills_;
}

void WatchedRank::ended(int wait_status, const rusage& usage) {
  link_.drain();

  // The rank's own record comes first: a shell in front of it turns a crash into a mere status.
  if (const int crash = status_->crash_signal; crash != 0) {
    report_(as_failed().died_of(crash));
  } else if (fell_to_oom_killer(wait_status)) {
    report_(as_failed().blame(exit_status::of_signal(SIGKILL), "was killed by the out-of-memory killer",
                              fmt::format("it had grown to {}; ask for more memory, or spread the job over more nodes",
                                          as_size(1024.0 * usage.ru_maxrss))));
  } else if (WIFSIGNALED(wait_status)) {
    report_(as_failed().died_of(WTERMSIG(wait_status)));
  } else if (const int status = WEXITSTATUS(wait_status); status != 0) {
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
  untold_.clear();
  report_(RankEnded{welcome_.rank});
}

}  // namespace rondo::launch
