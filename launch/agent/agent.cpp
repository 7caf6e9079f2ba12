#include "launch/agent/agent.hpp"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <deque>
#include <filesystem>
#include <fstream>
#include <set>

#include "launch/agent/watched_rank.hpp"
#include "launch/event_loop.hpp"
#include "topology/reservation.hpp"

namespace rondo::launch {
namespace {

/// The output that may be on its way to the user before ranks are made to wait.
constexpr std::size_t output_window_bytes = 1 << 20;
/// How long what the ranks left in the background may outlive the last of them.
constexpr double linger_seconds = 0.5;

/// Raises the soft limit on descriptors as far as this node's part of the job needs. Ranks inherit it.
void make_room_for_descriptors(std::size_t ranks, std::size_t cores) {
  // The node's memory, rank 0's input, and the far ends of the pipes of the rank being started.
  constexpr std::size_t others = 12;
  const std::size_t in_use = std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  const rlim_t need = in_use + others + cores + ranks * descriptors_per_child;

  rlimit limit{};
  checked(getrlimit(RLIMIT_NOFILE, &limit), "read the limit on open files");
  if (need > limit.rlim_max) {
    throw InputError(fmt::format(
        "{} ranks on {} need {} file descriptors, and the hard limit on open files is {}; raise it (ulimit -Hn) or "
        "start fewer ranks",
        ranks, topology::host_name(), need, limit.rlim_max));
  }
  limit.rlim_cur = std::max(limit.rlim_cur, need);
  checked(setrlimit(RLIMIT_NOFILE, &limit), "raise the limit on open files");
}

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
  explicit Agent(Descriptor link)
      : launcher_(
            loop_, std::move(link), [this](const auto& message) { this->receive(message); }, [this] { hang_up(); }) {
    checked(prctl(PR_SET_CHILD_SUBREAPER, 1), "adopt the job's orphans");
  }

  void run() {
    launcher_.send(Hello{std::string(version), topology::host_name(), getpid()});
    asio::post(loop_, [this] { launcher_.send(Capacity{hardware_.emplace().machine().slots()}); });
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
  void receive(const Start& start) {
    const int count = static_cast<int>(start.ranks.size());
    if (count > comm::max_processes_per_node) {
      throw InputError(fmt::format("{} ranks are too many for {}: a node runs at most {}", count, topology::host_name(),
                                   comm::max_processes_per_node));
    }
    const topology::Machine machine = hardware_->machine();
    make_room_for_descriptors(count, machine.cores.size());
    const std::vector<topology::Seat>& seats = reservation_.emplace(machine, count, start.placement).seats();

    comm::NodeMemory& node = node_.emplace();
    for (const int rank : start.ranks) node.enrol(static_cast<comm::ProcessId>(rank));
    node.load().usable_cpus = usable_cpus(machine, seats);
    node.load().live_ranks = count;
    const comm::Segment crash_latch = node.allocate(sizeof(CrashLatch));

    for (int local = 0; local < count; ++local) {
      const Welcome welcome{.rank = start.ranks[local],
                            .size = start.size,
                            .local_rank = local,
                            .local_size = count,
                            .cores = seats[local].threads,
                            .settings = start.settings,
                            .status = node.allocate(sizeof(RankStatus)),
                            .crash_latch = crash_latch};
      ranks_.emplace_back(loop_, spawn_rank(start.command, welcome, seats[local], *hardware_, node), welcome, node,
                          [this](const FromAgent& news) { report(news); });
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

  void receive(const Signal& signal) {
    for (const WatchedRank& rank : ranks_) rank.signal(signal.number);
  }

  void receive(const Stop& stop) {
    receive(Signal{stop.signal});
    receive(Signal{SIGCONT});
    stopping_ = true;
    kill_timer_.start(stop.grace_seconds, [this] { kill_all(); });
    reap();
  }

  void hang_up() {
    launcher_gone_ = true;
    kill_all();
  }

  void report(const FromAgent& news) {
    launcher_.send(news);
    if (const auto* output = std::get_if<Output>(&news)) unshown_bytes_ += output->text.size();
    if (unshown_bytes_ >= output_window_bytes && !std::exchange(output_paused_, true)) {
      for (WatchedRank& rank : ranks_) rank.pause_output();
    }
  }

  void kill_all() {
    stopping_ = killing_ = true;
    receive(Signal{SIGKILL});
    reap();
  }

  void reap() {
    pid_t pid = 0;
    for (int status = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
      const auto rank =
          std::ranges::find_if(ranks_, [&](const WatchedRank& each) { return each.alive() && each.pid() == pid; });
      if (rank == ranks_.end()) continue;
      --node_->load().live_ranks;
      rank->ended(status);
    }

    if (const bool childless = pid < 0; childless) return finish();
    if (killing_) kill_children();
    if (std::ranges::none_of(ranks_, &WatchedRank::alive) && !std::exchange(stopping_, true)) {
      kill_timer_.start(linger_seconds, [this] { kill_all(); });
    }
  }

  void finish() {
    if (launcher_gone_) return loop_.stop();
    if (std::exchange(finished_, true)) return;
    for (WatchedRank& rank : ranks_) rank.flush_output();
    // The user's next job may start the moment that the launcher hears of the end.
    reservation_.reset();
    launcher_.send(Finished{});
  }

  static int usable_cpus(const topology::Machine& machine, const std::vector<topology::Seat>& seats) {
    std::set<int> cpus;
    for (const topology::Seat& seat : seats) {
      for (const int cpu : topology::cpus_of(seat.allowed.empty() ? machine.cores : seat.allowed)) cpus.insert(cpu);
    }
    return static_cast<int>(cpus.size());
  }

  asio::io_context loop_{1};
  Channel<ToAgent, FromAgent> launcher_;
  SignalWatch child_signals_{loop_, {SIGCHLD}, [this](int) { reap(); }};
  Timer kill_timer_{loop_};

  std::optional<topology::Hardware> hardware_;
  std::optional<topology::Reservation> reservation_;
  std::optional<comm::NodeMemory> node_;
  std::deque<WatchedRank> ranks_;

  std::size_t unshown_bytes_ = 0;
  bool output_paused_ = false;
  bool stopping_ = false;
  bool killing_ = false;
  bool finished_ = false;
  bool launcher_gone_ = false;
};

}  // namespace

void run_agent(Descriptor link) {
  std::signal(SIGPIPE, SIG_IGN);
  Agent(std::move(link)).run();
}

}  // namespace rondo::launch
