#include "launch/launcher/launcher.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "launch/launcher/console_thread.hpp"
#include "launch/launcher/deadlock_monitor.hpp"
#include "launch/launcher/rank_starter.hpp"
#include "launch/launcher/rank_table.hpp"
#include "launch/launcher/status_collector.hpp"
#include "launch/launcher/transport_summary.hpp"
#include "launch/protocol/messages.hpp"

namespace rondo::launch {
namespace {

/// After a failure the other ranks have nothing to finish, and the job should end within a second.
constexpr double grace_after_failure_seconds = 0.5;
constexpr double usual_grace_seconds = 2;
/// For the rest of a step and a checkpoint.
constexpr double grace_for_saving_seconds = 120;
constexpr double patience_with_missing_ranks_seconds = 10;
/// How long after the grace a job that was told to end still waits for its agents, or for a reader of its output.
constexpr double patience_with_ending_seconds = 2;
/// How far the stack traces of a job that has timed out may put off its end.
constexpr double seconds_for_last_stacks = 2;

std::vector<int> signals_to_pass_on() {
  std::vector<int> signals = {SIGINT, SIGTERM, SIGQUIT, SIGUSR1, SIGUSR2, SIGTSTP, SIGCONT};
  // nohup asks for this one to be ignored.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) signals.push_back(SIGHUP);
  return signals;
}

class Launcher {
 public:
  Launcher(Cluster cluster, Options options, std::vector<std::string> command, JobInputs& inputs)
      : cluster_(std::move(cluster)), options_(std::move(options)), command_(std::move(command)), inputs_(inputs) {
    if (options_.timeout_seconds) timeout_.start(*options_.timeout_seconds, [this] { time_out(); });
  }

  AgentTable& nodes() { return nodes_; }

  int start_ranks(std::optional<Failure> if_none_joins) {
    if_none_joins_ = std::move(if_none_joins);
    relays_input_ = true;
    return run(command_);
  }

  int adopt_ranks() { return run({}); }

  Attempt attempt(std::string resuming_command) {
    resuming_command_ = std::move(resuming_command);
    start_ranks({});
    return {roster_.verdict(), loss_, roster_.size() > 0, interrupted_, saved_step_.value_or(0)};
  }

 private:
  int run(const std::vector<std::string>& command) {
    asio::post(loop_, [&] { dispatcher_.start(command); });
    while (!loop_.stopped()) {
      try {
        loop_.run();
      } catch (const std::exception& error) {
        fail(failure_from(error));
      }
    }
    return status();
  }

  /// These concern only `AgentTable`.
  static void receive(AgentProxy& /*node*/, const Hello& /*hello*/) {}
  static void receive(AgentProxy& /*node*/, const Heartbeat& /*beat*/) {}

  void receive(AgentProxy& /*node*/, const Capacity& /*capacity*/) {
    if (!stopping_) dispatcher_.node_ready();
  }

  void receive(AgentProxy& /*node*/, const Started& /*started*/) {
    if (!stopping_) dispatcher_.node_started();
  }

  void receive(AgentProxy& /*node*/, const SpawnRequest& request) {
    if (!stopping_) dispatcher_.spawn(request);
  }

  void receive(AgentProxy& /*node*/, const comm::WaitReport& testimony) { hangs_.hear(testimony); }
  void receive(AgentProxy& /*node*/, const Resumed& news) { hangs_.hear(news); }
  void receive(AgentProxy& node, const StateReply& sightings) { lookout_.hear(node, sightings); }
  void receive(AgentProxy& node, const comm::HostAddresses& site) { addresses_.add(node, site); }

  void receive(AgentProxy& node, const Listening& news) {
    addresses_.add(node, news, roster_.size());
    summary_.add(node.host.name, news);
    if (summary_.ranks() == roster_.size() && !summary_.text().empty())
      receive(node, Notice{summary_.text(), "summary"});
  }

  void receive(AgentProxy& /*node*/, const Notice& notice) {
    if (notice.topic.empty() || topics_.insert(notice.topic).second) notify(notice.text);
  }

  void receive(AgentProxy& node, const Output& output) {
    printer_.post([output](Console& console) { console.print(output.rank, output.stream, output.text); },
                  [this, &node, bytes = output.text.size()](int error) {
                    node.send(OutputShown{bytes});
                    if (error != 0) lose_output(error);
                  });
  }

  void receive(AgentProxy& /*node*/, const Progress& progress) {
    printer_.post([progress](Console& console) { console.show_progress(progress.line); });
  }

  void receive(AgentProxy& /*node*/, const Resumable& news) { saved_step_ = news.saved_step; }
  void receive(AgentProxy& node, const InputTaken& /*taken*/) { give_more_input(node); }
  void receive(AgentProxy& node, const RetryRequest& request) { node.send(inputs_.answer(request)); }

  void receive(AgentProxy& /*node*/, const RankJoined& news) {
    if (!roster_.any_joined()) call_the_roll();
    roster_.joined(news.rank);
    stop_if_failed();
  }

  void receive(AgentProxy& node, const RankEnded& news) {
    --node.live_ranks;
    hangs_.hear(news);
    roster_.ended(news.rank);
    if (!roster_.all_ended()) return;
    if (if_none_joins_ && !roster_.any_joined()) roster_.failed(*if_none_joins_);
    if (!std::exchange(stopping_, true)) wind_up(Shutdown{});
    // A script in front of a rank dies of SIGTERM while the rank still saves, so the agents wait for what is left.
    end_saving(grace_for_saving());
  }

  void receive(AgentProxy& /*node*/, const ExitedWithoutJoining& news) {
    roster_.deserted(news.failure);
    stop_if_failed();
  }

  void receive(AgentProxy& /*node*/, const Failure& failure) { fail(failure); }

  void receive(AgentProxy& node, const Terminated& /*news*/) {
    terminate(fmt::format("the job was stopped by SIGTERM, which the agent on {} got", node.shown_name()));
  }

  void receive(AgentProxy& /*node*/, const Finished& /*finished*/) { conclude_if_finished(); }

  /// A reader that has seen enough, as `head` does, ends the job as quietly as it would any other program.
  void lose_output(int error) {
    fail(error == EPIPE
             ? Failure{exit_status::of_signal(SIGPIPE), ""}
             : Failure{exit_status::failure, fmt::format("cannot write the job's output: {}", std::strerror(error))});
  }

  void enrol(comm::Group group) {
    roster_.enrol(group.size);
    if (roster_.any_joined()) call_the_roll();
    if (std::exchange(holds_sigusr1_, false)) pass_on(SIGUSR1);
    if (!relays_input_ || input_) return;
    AgentProxy& first =
        *std::ranges::find_if(nodes_, [](const AgentProxy& node) { return std::ranges::count(node.ranks, 0) > 0; });
    input_.emplace(loop_, inputs_.open_standard_input(), [this, &first](std::string_view bytes) {
      inputs_.note_standard_input(bytes);
      give_input(first, std::string(bytes));
    });
    give_more_input(first);
  }

  /// What earlier attempts have read comes first.
  void give_more_input(AgentProxy& first) {
    std::string earlier = inputs_.standard_input_at(input_given_);
    earlier.empty() ? input_->resume() : give_input(first, std::move(earlier));
  }

  void give_input(AgentProxy& first, std::string bytes) {
    input_->pause();
    input_given_ += bytes.size();
    first.send(Input{std::move(bytes)});
  }

  void notify(const std::string& text) {
    printer_.post([text](Console& console) { console.report(text); });
  }

  void call_the_roll() {
    roll_call_.start(patience_with_missing_ranks_seconds, [this] { name_missing_ranks(); });
  }

  void name_missing_ranks() {
    for (const AgentProxy& node : nodes_) {
      std::vector<int> missing = node.ranks;
      std::erase_if(missing, [this](int rank) { return !roster_.is_missing(rank); });
      if (missing.empty() || stopping_) continue;
      const bool one = missing.size() == 1;
      notify(fmt::format("{} {} on {} {} not initialised Rondo after {} s, and the others are still waiting",
                         one ? "rank" : "ranks", topology::format_ranges(missing), node.shown_name(),
                         one ? "has" : "have", patience_with_missing_ranks_seconds));
    }
  }

  void pass_on(int signal) {
    if (signal == SIGUSR1 && roster_.size() == 0) {
      holds_sigusr1_ = true;
    } else if (signal == SIGUSR1 || signal == SIGUSR2 || signal == SIGCONT) {
      nodes_.send_to_all(Signal{signal});
    } else if (signal == SIGTSTP) {
      nodes_.send_to_all(Signal{SIGSTOP});
      raise(SIGSTOP);
    } else if (signal == SIGTERM) {
      terminate("the job was stopped by SIGTERM");
    } else {
      interrupt(signal,
                {exit_status::of_signal(signal), fmt::format("the job was stopped by {}", signal_name(signal))});
    }
  }

  void time_out() {
    const Failure reason{exit_status::timeout,
                         fmt::format("the job was stopped at its timeout of {:g} s", *options_.timeout_seconds)};
    roster_.failed(reason);
    lookout_.look(seconds_for_last_stacks, [this, reason](const JobStatus& status) {
      if (!stopping_) notify(describe(status));
      interrupt(SIGTERM, reason);
    });
  }

  /// A program that has offered to save its state gets the time for that.
  void terminate(const std::string& report) {
    const Failure reason{exit_status::of_signal(SIGTERM), report};
    if (saving_) return;
    if (!saved_step_ || stopping_) return interrupt(SIGTERM, reason);
    roster_.failed(reason);
    stopping_ = saving_ = interrupted_ = true;
    nodes_.send_to_all(Signal{SIGTERM});
    nodes_.send_to_all(Signal{SIGCONT});
    notify(fmt::format("waiting up to {:g} s for a checkpoint; Ctrl-C ends the job at once", grace_for_saving()));
    deadline_.start(grace_for_saving(), [this] {
      notify("the ranks have not finished a checkpoint in that time; --grace allows more");
      end_saving(0);
    });
  }

  double grace_for_saving() const { return options_.grace_seconds.value_or(grace_for_saving_seconds); }

  void end_saving(double grace) {
    if (std::exchange(saving_, false)) stop_within(grace, SIGCONT);
  }

  void stop_within(double grace, int signal) {
    wind_up(Stop{signal, grace});
    leave_after(grace);
  }

  void leave_after(double grace) {
    deadline_.start(grace + patience_with_ending_seconds, [this] { std::_Exit(status()); });
  }

  /// Ends the job from outside. A second Ctrl-C ends it at once; a second SIGTERM, as timeout(1) sends, does
  /// not.
  void interrupt(int signal, const Failure& reason) {
    roster_.failed(reason);
    interrupted_ = true;
    if (saving_ && signal != SIGINT) return;
    const bool again = std::exchange(stopping_, true);
    const double grace = again && signal == SIGINT ? 0 : options_.grace_seconds.value_or(usual_grace_seconds);
    !again || signal == SIGINT ? stop_within(grace, signal) : leave_after(grace);
  }

  void fail(const Failure& failure) {
    if (!loss_ && !failure.host.empty()) loss_ = failure;
    roster_.failed(failure);
    stop_if_failed();
    if (!saving_) return;
    // The program says that it has saved by giving SIGTERM's status, and blaming no rank.
    const bool is_of_sigterm = failure.status == exit_status::of_signal(SIGTERM);
    if (!is_of_sigterm) notify(failure.report);
    if (!is_of_sigterm || !failure.rank) end_saving(0);
  }

  void stop_if_failed() {
    if (!roster_.has_failed() || std::exchange(stopping_, true)) return;
    // SIGTERM would ask for a checkpoint, which the ranks that are left cannot write.
    wind_up(Stop{saved_step_ ? SIGKILL : SIGTERM, grace_after_failure_seconds});
  }

  void wind_up(const ToAgent& order) {
    nodes_.abandon_starting();
    nodes_.send_to_all(order);
    conclude_if_finished();
  }

  /// The verdict waits for all output, since writing that may yet fail, and so stands last on the screen.
  void conclude_if_finished() {
    const auto has_finished = [](const AgentProxy& node) { return node.stage == AgentProxy::Stage::finished; };
    if (!std::ranges::all_of(nodes_, has_finished) || std::exchange(concluded_, true)) return;
    printer_.post([](Console& console) { console.show_progress(""); }, [this](int /*error*/) { give_verdict(); });
  }

  void give_verdict() {
    const std::string report = roster_.verdict().value_or(Failure{}).report;
    printer_.post(
        [report = report.empty() ? "" : report + nodes_.last_words(report) + how_to_resume()](Console& console) {
          if (!report.empty()) console.report(report);
        },
        [this](int /*error*/) {
          nodes_.send_to_all(JobExit{status()});
          loop_.stop();
        });
  }

  std::string how_to_resume() const {
    if (saved_step_.value_or(0) == 0 || resuming_command_.empty() || status() == exit_status::bad_input) return "";
    return fmt::format("\n  Resume from step {} with: {}", saved_step_.value_or(0), resuming_command_);
  }

  int status() const { return roster_.has_failed() ? roster_.verdict()->status : 0; }

  Cluster cluster_;
  Options options_;
  std::vector<std::string> command_;
  JobInputs& inputs_;
  std::size_t input_given_ = 0;
  RankTable roster_;
  std::optional<Failure> if_none_joins_;
  TransportSummary summary_;
  /// Of the notices so far.
  std::set<std::string> topics_;
  std::string resuming_command_;
  std::optional<Failure> loss_;
  /// Set once the program has offered to save its state.
  std::optional<std::int64_t> saved_step_;
  bool relays_input_ = false;
  /// It has come before there were ranks to pass it to.
  bool holds_sigusr1_ = false;
  bool interrupted_ = false;
  bool saving_ = false;
  bool stopping_ = false;
  bool concluded_ = false;

  asio::io_context loop_;
  AgentTable nodes_{loop_,
                    options_,
                    cluster_.scheduler,
                    {.news =
                         [this](AgentProxy& node, const FromAgent& news) {
                           std::visit([&](const auto& each) { this->receive(node, each); }, news);
                         },
                     .failed = [this](const Failure& failure) { fail(failure); }}};
  DeadlockMonitor hangs_{loop_, nodes_, [this](const Failure& failure) { fail(failure); }};
  StatusCollector lookout_{loop_, nodes_, hangs_.waits(), options_, command_};
  StatusServer desk_{loop_, std::bind_front(&StatusCollector::look, &lookout_)};
  AddressExchange addresses_{loop_, nodes_};
  RankStarter dispatcher_{nodes_,
                          addresses_,
                          options_,
                          cluster_,
                          {.enrolled = [this](comm::Group group) { enrol(group); },
                           .notice = [this](const std::string& text) { notify(text); }}};
  SignalWatch signals_{loop_, signals_to_pass_on(), [this](int signal) { pass_on(signal); }};
  std::optional<ByteStream> input_;
  Timer timeout_{loop_};
  Timer roll_call_{loop_};
  Timer deadline_{loop_};
  ConsoleThread printer_{loop_, options_.tag_output};
};

}  // namespace

int run_job(const std::vector<std::string>& command, const Options& options, std::optional<Failure> if_none_joins) {
  std::signal(SIGPIPE, SIG_IGN);
  JobInputs inputs;
  return Launcher(find_cluster(options), options, command, inputs).start_ranks(std::move(if_none_joins));
}

Attempt attempt_job(const std::vector<std::string>& command, const Options& options, std::string resuming_command,
                    JobInputs& inputs) {
  std::signal(SIGPIPE, SIG_IGN);
  return Launcher(find_cluster(options), options, command, inputs).attempt(std::move(resuming_command));
}

int run_adopted_job(const std::vector<std::string>& command, const std::vector<Host>& hosts, Descriptor link,
                    Descriptor ticket_socket, const Cluster& cluster, const Options& options) {
  std::signal(SIGPIPE, SIG_IGN);
  JobInputs inputs;
  Launcher launcher(cluster, options, command, inputs);
  send_all(ticket_socket.get(), launcher.nodes().expect(hosts, std::move(link)) + '\n');
  ticket_socket = {};
  return launcher.adopt_ranks();
}

}  // namespace rondo::launch
