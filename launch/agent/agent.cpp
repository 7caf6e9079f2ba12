#include "launch/agent/agent.hpp"

#include <fmt/format.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <fstream>

#include "launch/agent/address_cache.hpp"
#include "launch/agent/local_ranks.hpp"
#include "launch/agent/status_responder.hpp"
#include "launch/agent/trace_sender.hpp"
#include "launch/os/stop_signals.hpp"

namespace rondo::launch {
namespace {

/// The output that may be on its way to the user before ranks are made to wait.
constexpr std::size_t output_window_bytes = 1 << 20;

/// The agent adopts every orphan below it, so killing its children until there are none leaves no process of the job.
void kill_children() {
  std::ifstream children("/proc/thread-self/children");
  for (pid_t pid = 0; children >> pid;) {
    // /proc may belong to another PID namespace, so the kernel is asked whether this is a child here.
    if (siginfo_t ignored; waitid(P_PID, pid, &ignored, WEXITED | WNOHANG | WNOWAIT) == 0) kill(pid, SIGKILL);
  }
}

class Agent {
 public:
  Agent(Descriptor link, AdoptedRanks adopted)
      : launcher_(
            loop_, std::move(link), [this](const auto& message) { this->receive(message); }, [this] { on_closed(); }),
        ranks_(loop_, std::move(adopted), [this](const FromAgent& message) { report(message); }) {
    checked(prctl(PR_SET_CHILD_SUBREAPER, 1), "adopt the job's orphans");
  }

  void run() {
    launcher_.send(own_version_info());
    const HostResources capacity = ranks_.capacity();
    launcher_.send(capacity);
    if (!capacity.adopted.empty()) watch_reader_of_errors();
    run_until_stopped(loop_, [this](const std::exception& error) {
      launcher_.send(failure_from(error));
      asio::post(loop_, [this] { kill_all(); });
    });
  }

 private:
  /// A launcher such as mpirun leaves its tasks running when it is killed. What shows that it has gone, also through a
  /// script, is that their standard error has lost its reader.
  void watch_reader_of_errors() {
    if (pollfd errors{STDERR_FILENO, 0, 0}; poll(&errors, 1, 0) == 1 && (errors.revents & POLLERR) != 0)
      return launcher_.send(Failure{exit_status::of_signal(SIGPIPE), ""});
    reader_check_.start(1, [this] { watch_reader_of_errors(); });
  }

  void receive(const StartHeartbeat& message) {
    launcher_host_ = message.launcher_host;
    traces_.note_remote();
    // The launcher may be suspended, so the time-out is on its kernel, which must acknowledge the heartbeats.
    const auto milliseconds = static_cast<unsigned>(std::min(message.timeout_seconds * 1e3, 2e9));
    checked(setsockopt(launcher_.descriptor(), IPPROTO_TCP, TCP_USER_TIMEOUT, &milliseconds, sizeof milliseconds),
            "set a time-out on the link to the launcher");
    send_heartbeat();
  }

  void send_heartbeat() {
    launcher_.send(Heartbeat{});
    heartbeat_.start(1, [this] { send_heartbeat(); });
  }

  void receive(const OpenNetwork& message) {
    const comm::HostAddresses here = comm::local_addresses(message.interfaces);
    launcher_.send(here);
    ranks_.broadcast(Listen{message.secret, message.ports, here});
  }

  void receive(const comm::PeerDirectory& more) { addresses_.receive(more); }

  void receive(const Start& start) {
    ranks_.start_world(start);
    launcher_.send(Started{});
    if (start.world_info.settings.trace) traces_.start();
  }

  void receive(const OneOf<Spawned, RetryAnswer> auto& answer) {
    std::ranges::find(ranks_, answer.rank, &WatchedRank::rank)->send(answer);
  }

  void receive(const comm::WaitQuery& query) {
    for (WatchedRank& rank : ranks_) {
      if (query.suspects.contains(static_cast<comm::ProcessId>(rank.rank()))) rank.send(query);
    }
  }

  void receive(const Input& input) {
    for (WatchedRank& rank : ranks_) rank.give_input(input.bytes);
  }

  void receive(const OutputShown& shown) {
    unshown_bytes_ -= shown.bytes;
    if (unshown_bytes_ < output_window_bytes / 2) pause_output(false);
  }

  void receive(const StateRequest& request) { status_responder_.receive(request); }

  void receive(const OneOf<ClockProbe, comm::RankTrace, WriteTrace> auto& message) { traces_.receive(message); }

  void receive(const Signal& signal) {
    for (WatchedRank& rank : ranks_) signal.number == SIGUSR1 ? rank.pass_on_sigusr1() : rank.signal(signal.number);
  }

  void receive(const Stop& stop) {
    receive(Signal{stop.signal});
    receive(Signal{SIGCONT});
    for (WatchedRank& rank : ranks_) rank.end_if_adopted();
    shutting_down_ = true;
    kill_timer_.start(stop.grace_seconds, [this] { kill_all(); });
    reap();
  }

  void receive(const JobExit& job_exit) {
    launcher_host_.clear();
    ranks_.send_exit_to_adopted(job_exit);
  }

  void on_closed() {
    if (!launcher_host_.empty()) {
      Console().report(
          fmt::format("{} has lost the launcher on {}, and ends its ranks", topology::host_name(), launcher_host_));
    }
    launcher_gone_ = true;
    kill_all();
  }

  void report(const FromAgent& message) {
    if (const auto* request = std::get_if<AddressRequest>(&message)) return addresses_.receive(*request);
    launcher_.send(message);
    if (const auto* output = std::get_if<Output>(&message)) unshown_bytes_ += output->text.size();
    if (unshown_bytes_ >= output_window_bytes) pause_output(true);
  }

  void pause_output(bool paused) {
    if (std::exchange(output_paused_, paused) == paused) return;
    for (WatchedRank& rank : ranks_) rank.pause_output(paused);
  }

  void kill_all() {
    shutting_down_ = killing_ = true;
    receive(Signal{SIGKILL});
    reap();
  }

  void reap() {
    pid_t pid = 0;
    rusage usage{};
    for (int status = 0; (pid = wait4(-1, &status, WNOHANG, &usage)) > 0;) {
      const auto rank =
          std::ranges::find_if(ranks_, [&](const WatchedRank& each) { return each.alive() && each.pid() == pid; });
      rank != ranks_.end() ? rank->ended(status, usage) : status_responder_.child_ended(pid);
    }

    if (const bool childless = pid < 0; childless && shutting_down_) return finish();
    if (killing_) kill_children();
  }

  void finish() {
    if (launcher_gone_) return loop_.stop();
    if (std::exchange(finished_, true)) return;
    for (WatchedRank& rank : ranks_) rank.flush_output();
    traces_.finish([this] { launcher_.send(Finished{}); });
  }

  asio::io_context loop_{1};
  Channel<ToAgent, FromAgent> launcher_;
  SignalWatch child_signals_{loop_, {SIGCHLD}, [this](int) { reap(); }};
  SignalWatch terminations_{loop_, stop_signals(), [this](int signal) { launcher_.send(Terminated{signal}); }};
  Timer kill_timer_{loop_};
  Timer heartbeat_{loop_};
  Timer reader_check_{loop_};
  LocalRanks ranks_;
  AddressCache addresses_{ranks_, [this](const FromAgent& request) { launcher_.send(request); }};
  StatusResponder status_responder_{loop_, ranks_, [this](const FromAgent& message) { report(message); }};
  TraceSender traces_{loop_, ranks_, [this](const FromAgent& message) { report(message); }};
  /// The name is set while the launcher is across the network and has not sent `JobExit`.
  std::string launcher_host_;

  std::size_t unshown_bytes_ = 0;
  bool output_paused_ = false;
  bool shutting_down_ = false;
  bool killing_ = false;
  bool finished_ = false;
  bool launcher_gone_ = false;
};

}  // namespace

void run_agent(Descriptor link, AdoptedRanks adopted) {
  // A scheduler may send SIGUSR1 to every process of a step, but it is meant for the ranks.
  for (const int signal : {SIGPIPE, SIGUSR1}) std::signal(signal, SIG_IGN);
  Agent(std::move(link), std::move(adopted)).run();
}

}  // namespace rondo::launch
