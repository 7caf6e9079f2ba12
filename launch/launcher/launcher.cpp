#include "launch/launcher/launcher.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <numeric>

#include "launch/channel.hpp"
#include "launch/launcher/local_agent.hpp"
#include "launch/launcher/printer.hpp"
#include "launch/launcher/roster.hpp"
#include "launch/launcher/standard_input.hpp"
#include "launch/protocol.hpp"

namespace rondo::launch {
namespace {

/// After a failure the other ranks have nothing to finish, and the job should end within a second.
constexpr double grace_after_failure_seconds = 0.5;
constexpr double patience_with_missing_ranks_seconds = 10;
/// How long after the grace a job that was told to end still waits for its agents, or for a reader of its output.
constexpr double patience_with_ending_seconds = 2;

std::vector<int> signals_to_pass_on() {
  std::vector<int> signals = {SIGINT, SIGTERM, SIGQUIT, SIGUSR1, SIGUSR2, SIGTSTP, SIGCONT};
  // nohup asks for this one to be ignored.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) signals.push_back(SIGHUP);
  return signals;
}

class Launcher {
 public:
  Launcher(std::vector<std::string> command, Options options)
      : command_(std::move(command)), options_(std::move(options)) {
    nodes_.emplace_back(*this, local_agent_.take_link());
    if (const auto seconds = options_.timeout_seconds) {
      timeout_.start(*seconds, [this, seconds] {
        interrupt(SIGTERM,
                  {exit_status::timeout, fmt::format("the job was stopped at its timeout of {:g} s", *seconds)});
      });
    }
  }

  int run() {
    loop_.run();
    return status();
  }

 private:
  struct Node {
    Node(Launcher& launcher, Descriptor link)
        : agent(
              launcher.loop_, std::move(link), [&launcher, this](const auto& news) { launcher.receive(*this, news); },
              [&launcher, this] { launcher.lose(*this); }) {}

    Channel<FromAgent, ToAgent> agent;
    std::string host = "this node";
    std::optional<int> slots;
    std::vector<int> ranks;
    bool finished = false;
  };

  void receive(Node& node, const Hello& hello) {
    node.host = hello.host;
    if (hello.version != version) {
      throw Error(
          fmt::format("the agent on {} is Rondo {}, and the launcher is {}", node.host, hello.version, version));
    }
  }

  void receive(Node& node, const Capacity& capacity) {
    node.slots = capacity.slots;
    if (!stopping_ && std::ranges::all_of(nodes_, [](const Node& each) { return each.slots.has_value(); })) start();
  }

  void receive(Node& node, const Output& output) {
    printer_.post([output](Console& console) { console.print(output.rank, output.stream, output.text); },
                  [this, &node, bytes = output.text.size()](int error) {
                    node.agent.send(OutputShown{bytes});
                    if (error != 0) lose_output(error);
                  });
  }

  void receive(Node& /*node*/, const Progress& progress) {
    printer_.post([progress](Console& console) { console.show_progress(progress.line); });
  }

  void receive(Node& /*node*/, const InputTaken& /*taken*/) { input_->resume(); }

  void receive(Node& /*node*/, const RankJoined& news) {
    if (!roster_.any_joined()) roll_call_.start(patience_with_missing_ranks_seconds, [this] { name_missing_ranks(); });
    roster_.joined(news.rank);
    stop_if_failed();
  }

  void receive(Node& /*node*/, const RankEnded& news) { roster_.ended(news.rank); }

  void receive(Node& /*node*/, const Deserted& news) {
    roster_.deserted(news.failure);
    stop_if_failed();
  }

  void receive(Node& /*node*/, const Failure& failure) { fail(failure); }

  void receive(Node& node, const Finished& /*finished*/) {
    node.finished = true;
    node.agent.close();
    if (std::ranges::all_of(nodes_, &Node::finished)) conclude();
  }

  void lose(Node& node) {
    fail({exit_status::failure, fmt::format("the agent on {} died, and its ranks with it", node.host)});
    receive(node, Finished{});
  }

  /// A reader that has seen enough, as `head` does, ends the job as quietly as it would any other program.
  void lose_output(int error) {
    fail(error == EPIPE
             ? Failure{exit_status::of_signal(SIGPIPE), ""}
             : Failure{exit_status::failure, fmt::format("cannot write the job's output: {}", std::strerror(error))});
  }

  void start() {
    std::vector<int> slots(nodes_.size());
    std::ranges::transform(nodes_, slots.begin(), [](const Node& node) { return *node.slots; });
    const int size = options_.ranks_on(std::reduce(slots.begin(), slots.end()));
    roster_.enrol(size);
    const std::vector<std::vector<int>> ranks =
        topology::assign_to_nodes(std::vector{topology::Capacity{slots[0]}}, size, options_.placement.map_by);
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      nodes_[i].ranks = ranks[i];
      nodes_[i].agent.send(Start{command_, ranks[i], size, options_.placement, options_.comm});
    }

    // Rank 0 is always on the first node.
    input_.emplace(loop_, relay_standard_input(), [this](std::string_view bytes) {
      input_->pause();
      nodes_.front().agent.send(Input{std::string(bytes)});
    });
  }

  void name_missing_ranks() {
    for (const Node& node : nodes_) {
      std::vector<int> missing = node.ranks;
      std::erase_if(missing, [this](int rank) { return !roster_.is_missing(rank); });
      if (missing.empty() || stopping_) continue;
      const bool one = missing.size() == 1;
      const std::string notice = fmt::format(
          "{} {} on {} {} not initialised Rondo after {} s, and the others are still waiting", one ? "rank" : "ranks",
          topology::format_ranges(missing), node.host, one ? "has" : "have", patience_with_missing_ranks_seconds);
      printer_.post([notice](Console& console) { console.report(notice); });
    }
  }

  void pass_on(int signal) {
    if (signal == SIGUSR1 || signal == SIGUSR2 || signal == SIGCONT) {
      tell_agents(Signal{signal});
    } else if (signal == SIGTSTP) {
      tell_agents(Signal{SIGSTOP});
      raise(SIGSTOP);
    } else {
      interrupt(signal,
                {exit_status::of_signal(signal), fmt::format("the job was stopped by {}", signal_name(signal))});
    }
  }

  /// Ends the job from outside. A second Ctrl-C ends it at once; a second SIGTERM, as timeout(1) sends, does not.
  void interrupt(int signal, const Failure& reason) {
    roster_.failed(reason);
    const bool again = std::exchange(stopping_, true);
    const double grace = again && signal == SIGINT ? 0 : options_.grace_seconds;
    if (!again || signal == SIGINT) tell_agents(Stop{signal, grace});
    deadline_.start(grace + patience_with_ending_seconds, [this] { std::_Exit(status()); });
  }

  void fail(const Failure& failure) {
    roster_.failed(failure);
    stop_if_failed();
  }

  void stop_if_failed() {
    if (roster_.has_failed() && !std::exchange(stopping_, true))
      tell_agents(Stop{SIGTERM, grace_after_failure_seconds});
  }

  void tell_agents(const ToAgent& message) {
    for (Node& node : nodes_) node.agent.send(message);
  }

  /// The verdict waits for all output, since writing that may yet fail, and so stands last on the screen.
  void conclude() {
    printer_.post([](Console& console) { console.show_progress(""); },
                  [this](int /*error*/) {
                    const std::string report = roster_.verdict().value_or(Failure{}).report;
                    printer_.post(
                        [report](Console& console) {
                          if (!report.empty()) console.report(report);
                        },
                        [this](int /*error*/) { loop_.stop(); });
                  });
  }

  int status() const { return roster_.has_failed() ? roster_.verdict()->status : 0; }

  std::vector<std::string> command_;
  Options options_;
  Roster roster_;
  bool stopping_ = false;

  LocalAgent local_agent_;
  asio::io_context loop_;
  SignalWatch signals_{loop_, signals_to_pass_on(), [this](int signal) { pass_on(signal); }};
  std::deque<Node> nodes_;
  std::optional<ByteStream> input_;
  Timer timeout_{loop_};
  Timer roll_call_{loop_};
  Timer deadline_{loop_};
  Printer printer_{loop_, options_.tag_output};
};

}  // namespace

int run_job(const std::vector<std::string>& command, const Options& options) {
  std::signal(SIGPIPE, SIG_IGN);
  return Launcher(command, options).run();
}

}  // namespace rondo::launch
