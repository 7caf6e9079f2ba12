#include "launch/launcher/launcher.hpp"

#include <fmt/format.h>

#include "launch/launcher/deadlock_monitor.hpp"
#include "launch/launcher/input_relay.hpp"
#include "launch/launcher/rank_starter.hpp"
#include "launch/launcher/rank_table.hpp"
#include "launch/launcher/status_collector.hpp"
#include "launch/launcher/termination.hpp"
#include "launch/launcher/trace_collector.hpp"
#include "launch/launcher/transport_summary.hpp"
#include "launch/rank/foreign_launcher.hpp"
#include "launch/status/status_server.hpp"

namespace rondo::launch {
namespace {

std::vector<int> signals_to_handle() {
  std::vector<int> signals = {SIGINT, SIGTERM, SIGQUIT, SIGUSR1, SIGUSR2, SIGTSTP, SIGCONT};
  // Under nohup, SIGHUP is ignored and must stay so.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) signals.push_back(SIGHUP);
  return signals;
}

/// Owns the parts of the launcher and their event loop, and gives each message and signal to the part that it concerns.
class Launcher {
 public:
  Launcher(Cluster cluster, const Options& options, const std::vector<std::string>& command, JobInputs& inputs,
           const std::string& resuming_command = "")
      : cluster_(std::move(cluster)),
        options_(options),
        inputs_(inputs),
        termination_(loop_, agents_, output_, options, resuming_command,
                     [this](int rank) { return starter_.program_of(rank); }),
        status_(loop_, agents_, deadlocks_.waits(), options, command),
        traces_(agents_, output_, options, command) {
    std::signal(SIGPIPE, SIG_IGN);
    if (options.timeout_seconds) timeout_.start(*options.timeout_seconds, [this] { time_out(); });
  }

  AgentTable& agents() { return agents_; }

  /// Without a command, the ranks are those that the agents have adopted, and they read their own standard input.
  JobResult run(const std::vector<Part>& parts) {
    relays_input_ = !parts[0].command.empty();
    asio::post(loop_, [&] { starter_.start(parts); });
    run_until_stopped(loop_, [this](const std::exception& error) { termination_.fail(failure_from(error)); });
    JobResult result = termination_.result();
    result.has_started_ranks = ranks_.size() > 0;
    result.has_joined_ranks = ranks_.any_joined();
    return result;
  }

 private:
  void receive(AgentProxy& agent, const Output& output) { output_.print(agent, output); }
  void receive(AgentProxy& agent, const RetryRequest& request) { agent.send(inputs_.answer(request)); }

  void receive(AgentProxy& agent, const OneOf<comm::HostAddresses, AddressRequest> auto& message) {
    addresses_.receive(agent, message);
  }

  static void receive(AgentProxy& agent, const ClockProbe& probe) { TraceCollector::receive(agent, probe); }

  void receive(AgentProxy& agent, const TraceAwaited& /*message*/) {
    traces_.set_writer(agent);
    traces_.save_if_complete(termination_.result().status());
  }

  void receive(const Finished& /*message*/) {
    traces_.save_if_complete(termination_.result().status());
    termination_.finish_if_agents_have();
  }

  void receive(AgentProxy& agent, const Listening& listening) {
    addresses_.receive(agent, listening);
    summary_.add(agent.host.name, listening);
    if (summary_.ranks() == ranks_.size()) output_.notify({summary_.text(), "summary"});
  }

  void receive(AgentProxy& agent, const RankEnded& ended) {
    --agent.live_ranks;
    deadlocks_.receive(ended);
    ranks_.receive(ended);
  }

  void receive(AgentProxy& agent, const Terminated& message) {
    // The failure of a rank that cannot save follows, and says more.
    if (message.rank && !termination_.can_save()) return;
    const std::string receiver = message.rank ? fmt::format("rank {}", *message.rank) : "the agent";
    on_stop_signal(message.signal, fmt::format(", which {} on {} got", receiver, agent.shown_name()));
  }

  /// For the other messages, it does not matter which agent sent them.
  void receive(AgentProxy& /*agent*/, const auto& message) { receive(message); }
  void receive(const Notice& notice) { output_.notify(notice); }
  void receive(const Progress& progress) { output_.show_progress(progress.line); }
  void receive(const InputTaken& /*message*/) { input_->send_next(); }
  void receive(const StateReply& reply) { status_.receive(reply); }
  void receive(const Failure& failure) { termination_.fail(failure); }
  void receive(const CheckpointReport& message) { termination_.receive(message); }
  void receive(const comm::RankTrace& trace) { traces_.add(trace, ranks_.size()); }
  void receive(const OneOf<RankJoined, ExitedWithoutJoining> auto& message) { ranks_.receive(message); }
  void receive(const OneOf<comm::WaitReport, Resumed> auto& message) { deadlocks_.receive(message); }
  /// `AgentTable` has dealt with these.
  static void receive(const OneOf<VersionInfo, Heartbeat> auto& /*message*/) {}

  void receive(const OneOf<HostResources, Started, SpawnRequest> auto& message) {
    if (!termination_.has_begun()) starter_.receive(message);
  }

  void on_ranks_started(int count) {
    ranks_.add(count);
    if (std::exchange(holds_sigusr1_, false)) on_signal(SIGUSR1);
    if (relays_input_ && !input_) input_.emplace(loop_, agents_.of_rank(0), inputs_, options_.retries > 0);
  }

  void on_signal(int signal) {
    if (signal == SIGUSR1 && ranks_.size() == 0) {
      holds_sigusr1_ = true;
    } else if (signal == SIGUSR1 || signal == SIGCONT) {
      agents_.send_to_all(Signal{signal});
    } else if (signal == SIGTSTP) {
      agents_.send_to_all(Signal{SIGSTOP});
      raise(SIGSTOP);
    } else if (is_stop_signal(signal) && !is_impatient_ctrl_c(signal)) {
      if (!on_stop_signal(signal, "")) agents_.send_to_all(Signal{signal});
    } else {
      termination_.interrupt(signal, {exit_status::of_signal(signal), "the job was stopped by " + signal_name(signal)});
    }
  }

  /// In an LSF job, SIGINT cuts a checkpoint short only for a user who has a terminal and is already waiting.
  bool is_impatient_ctrl_c(int signal) {
    if (signal != SIGINT || isatty(STDIN_FILENO) == 0) return false;
    return std::exchange(has_had_sigint_, true) || termination_.result().status() == exit_status::of_signal(SIGTERM);
  }

  /// Returns false if the job goes on. A program that writes no checkpoints decides for itself what SIGUSR2 means.
  bool on_stop_signal(int signal, std::string_view detail) {
    termination_.forbid_retry();
    if (signal == SIGUSR2 && ranks_.size() > 0 && !termination_.can_save()) return false;
    termination_.terminate(signal, fmt::format("the job was stopped by {}{}", signal_name(signal), detail));
    return true;
  }

  /// Shows what the ranks were doing, and then ends the job.
  void time_out() {
    constexpr double seconds_for_stacks = 2;
    const Failure reason{exit_status::timeout,
                         fmt::format("the job was stopped at its timeout of {:g} s", *options_.timeout_seconds)};
    termination_.record(reason);
    status_.collect(seconds_for_stacks, [this, reason](const JobStatus& status) {
      if (!termination_.has_begun()) output_.notify({describe(status)});
      termination_.interrupt(SIGTERM, reason);
    });
  }

  Cluster cluster_;
  const Options& options_;
  JobInputs& inputs_;
  bool relays_input_ = false;
  /// Whether a SIGUSR1 has come before there were ranks to pass it to.
  bool holds_sigusr1_ = false;
  bool has_had_sigint_ = false;
  OnFailure fail_ = [this](const Failure& failure) { termination_.fail(failure); };

  asio::io_context loop_;
  AgentTable agents_{loop_, options_, cluster_.scheduler, fail_, [this](AgentProxy& agent, const FromAgent& message) {
                       std::visit([&](const auto& each) { this->receive(agent, each); }, message);
                     }};
  JobOutput output_{loop_, options_.tag_output, fail_};
  Termination termination_;
  RankTable ranks_{loop_, agents_, output_, termination_};
  AddressExchange addresses_{agents_};
  TransportSummary summary_;
  RankStarter starter_{agents_,  addresses_, output_,
                       options_, cluster_,   [this](int count) { on_ranks_started(count); }};
  DeadlockMonitor deadlocks_{loop_, agents_, fail_};
  StatusCollector status_;
  TraceCollector traces_;
  StatusServer status_server_{loop_, std::bind_front(&StatusCollector::collect, &status_)};
  SignalWatch signals_{loop_, signals_to_handle(), [this](int signal) { on_signal(signal); }};
  std::optional<InputRelay> input_;
  Timer timeout_{loop_};
};

}  // namespace

JobResult run_job(const std::vector<std::string>& command, const Options& options) {
  JobInputs inputs;
  return run_attempt({Part{command}}, options, inputs, "");
}

JobResult run_attempt(const std::vector<Part>& parts, const Options& options, JobInputs& inputs,
                      const std::string& resuming_command) {
  refuse_copies_of_rondo();
  std::vector<std::string> words;
  for (const Part& part : parts) {
    if (!words.empty()) words.emplace_back(":");
    words.insert(words.end(), part.command.begin(), part.command.end());
  }
  return Launcher(find_cluster(options), options, words, inputs, resuming_command).run(parts);
}

JobResult run_adopted_job(const std::vector<std::string>& command, const std::vector<Host>& hosts, Descriptor link,
                          Descriptor contact_socket, const Cluster& cluster, const Options& options) {
  JobInputs inputs;
  Launcher launcher(cluster, options, command, inputs);
  send_all(contact_socket.get(), launcher.agents().expect(hosts, std::move(link)) + '\n');
  contact_socket = {};
  return launcher.run({Part{}});
}

}  // namespace rondo::launch
