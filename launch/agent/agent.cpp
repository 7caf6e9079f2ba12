#include "launch/agent/agent.hpp"

#include <fmt/format.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <fstream>

#include "launch/agent/local_ranks.hpp"
#include "launch/agent/state_collector.hpp"
#include "launch/os/event_loop.hpp"

namespace rondo::launch {
namespace {

/// The output that may be on its way to the user before ranks are made to wait.
constexpr std::size_t output_window_bytes = 1 << 20;
/// How long what the ranks left in the background may outlive the last rank of the job.
constexpr double linger_seconds = 0.5;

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
            loop_, std::move(link), [this](const auto& message) { this->receive(message); }, [this] { hang_up(); }),
        ranks_(loop_, std::move(adopted), [this](const FromAgent& news) { report(news); }) {
    checked(prctl(PR_SET_CHILD_SUBREAPER, 1), "adopt the job's orphans");
  }

  void run() {
    launcher_.send(Hello{std::string(version), topology::host_name(), getpid()});
    launcher_.send(ranks_.capacity());
    while (!loop_.stopped()) {
      try {
        loop_.run();
      } catch (const std::exception& error) {
        launcher_.send(failure_from(error));
        asio::post(loop_, [this] { kill_all(); });
      }
    }
  }

 private:
  void receive(const StartHeartbeat& order) {
    launcher_host_ = order.launcher_host;
    // The launcher may be suspended, so it is its kernel that must answer: for the heartbeats.
    const auto milliseconds = static_cast<unsigned>(std::min(order.timeout_seconds * 1e3, 2e9));
    checked(setsockopt(launcher_.descriptor(), IPPROTO_TCP, TCP_USER_TIMEOUT, &milliseconds, sizeof milliseconds),
            "set a time-out on the link to the launcher");
    beat();
  }

  void beat() {
    launcher_.send(Heartbeat{});
    heartbeat_.start(1, [this] { beat(); });
  }

  void receive(const OpenNetwork& order) {
    launcher_.send(comm::local_addresses(order.interfaces));
    ranks_.announce(order.listen);
  }

  void receive(const comm::PeerDirectory& more) { ranks_.announce(more); }

  void receive(const Start& start) {
    ranks_.admit(start);
    launcher_.send(Started{});
  }

  void receive(const Spawned& answer) { std::ranges::find(ranks_, answer.rank, &WatchedRank::rank)->send(answer); }

  void receive(const RetryAnswer& answer) { std::ranges::find(ranks_, answer.rank, &WatchedRank::rank)->send(answer); }

  void receive(const comm::WaitQuery& audit) {
    for (WatchedRank& rank : ranks_) {
      if (std::ranges::binary_search(audit.suspects, static_cast<comm::ProcessId>(rank.rank()))) rank.send(audit);
    }
  }

  void receive(const Input& input) {
    for (WatchedRank& rank : ranks_) rank.give_input(input.bytes);
  }

  void receive(const OutputShown& shown) {
    unshown_bytes_ -= shown.bytes;
    if (unshown_bytes_ < output_window_bytes / 2 && std::exchange(output_paused_, false)) {
      for (WatchedRank& rank : ranks_) rank.resume_output();
    }
  }

  void receive(const StateRequest& survey) { states_.begin(survey); }

  void receive(const Signal& signal) {
    for (WatchedRank& rank : ranks_) signal.number == SIGUSR1 ? rank.pass_on_sigusr1() : rank.signal(signal.number);
  }

  void receive(const Stop& stop) {
    receive(Signal{stop.signal});
    receive(Signal{SIGCONT});
    for (WatchedRank& rank : ranks_) rank.give_up_if_adopted();
    wind_up(stop.grace_seconds);
  }

  void receive(const Shutdown& /*order*/) { wind_up(linger_seconds); }

  void receive(const JobExit& job_exit) {
    launcher_host_.clear();
    ranks_.dismiss_adopted(job_exit);
  }

  void hang_up() {
    if (!launcher_host_.empty()) {
      Console().report(
          fmt::format("{} has lost the launcher on {}, and ends its ranks", topology::host_name(), launcher_host_));
    }
    launcher_gone_ = true;
    kill_all();
  }

  void wind_up(double grace_seconds) {
    winding_up_ = true;
    kill_timer_.start(grace_seconds, [this] { kill_all(); });
    reap();
  }

  void report(const FromAgent& news) {
    launcher_.send(news);
    if (const auto* output = std::get_if<Output>(&news)) unshown_bytes_ += output->text.size();
    if (unshown_bytes_ >= output_window_bytes && !std::exchange(output_paused_, true)) {
      for (WatchedRank& rank : ranks_) rank.pause_output();
    }
  }

  void kill_all() {
    winding_up_ = killing_ = true;
    receive(Signal{SIGKILL});
    reap();
  }

  void reap() {
    pid_t pid = 0;
    rusage usage{};
    for (int status = 0; (pid = wait4(-1, &status, WNOHANG, &usage)) > 0;) {
      const auto rank =
          std::ranges::find_if(ranks_, [&](const WatchedRank& each) { return each.alive() && each.pid() == pid; });
      rank != ranks_.end() ? rank->ended(status, usage) : states_.child_ended(pid);
    }

    if (const bool childless = pid < 0; childless && winding_up_) return finish();
    if (killing_) kill_children();
  }

  void finish() {
    if (launcher_gone_) return loop_.stop();
    if (std::exchange(finished_, true)) return;
    for (WatchedRank& rank : ranks_) rank.flush_output();
    launcher_.send(Finished{});
  }

  asio::io_context loop_{1};
  Channel<ToAgent, FromAgent> launcher_;
  SignalWatch child_signals_{loop_, {SIGCHLD}, [this](int) { reap(); }};
  SignalWatch terminations_{loop_, {SIGTERM}, [this](int) { launcher_.send(Terminated{}); }};
  Timer kill_timer_{loop_};
  Timer heartbeat_{loop_};
  LocalRanks ranks_;
  StateCollector states_{loop_, ranks_, [this](const FromAgent& news) { report(news); }};
  /// Known while the launcher is across the network and has not said goodbye.
  std::string launcher_host_;

  std::size_t unshown_bytes_ = 0;
  bool output_paused_ = false;
  bool winding_up_ = false;
  bool killing_ = false;
  bool finished_ = false;
  bool launcher_gone_ = false;
};

}  // namespace

void run_agent(Descriptor link, AdoptedRanks adopted) {
  // A scheduler may send the last two to every process of a step. They are meant for the ranks.
  for (const int signal : {SIGPIPE, SIGUSR1, SIGUSR2}) std::signal(signal, SIG_IGN);
  Agent(std::move(link), std::move(adopted)).run();
}

}  // namespace rondo::launch
