#pragma once

#include <array>
#include <functional>
#include <list>
#include <map>
#include <span>
#include <string>

#include "launch/remote/helper_process.hpp"
#include "launch/remote/login_method.hpp"
#include "launch/remote/shipped_files.hpp"
#include "launch/remote/start_script.hpp"
#include "launch/report/failure.hpp"

namespace rondo::launch {

/// One ssh to a host, or one srun to many. It follows each agent until that has connected, and keeps its last output.
class Login {
 public:
  struct Target {
    int agent_id = 0;
    Host host;
  };

  /// What all logins of a job have in common. It outlives them.
  struct Settings {
    LoginMethod method;
    std::string contact;
    double timeout_seconds = 0;
    /// This is called whenever a host has accepted a login.
    std::function<void()> logged_in;
    OnFailure failed;
  };

  /// `shipped` is null without --ship.
  Login(asio::io_context& loop, const Settings& settings, std::span<const Target> targets,
        std::shared_ptr<ShippedFiles> shipped);

  void begin();
  /// Returns whether this agent was expected to connect. Each is expected only once.
  bool accept_agent(int agent_id);
  /// Accepts no more agents, and reports no more failures.
  void abandon();
  /// Checks whether the helper has ended.
  void poll();

  bool is_running() const { return running_; }
  bool is_logging_in() const;
  bool is_linked() const { return count_in(Phase::linked) == agents_.size(); }
  bool has_ended(int agent_id) const { return !agents_.at(agent_id).ending.empty(); }
  std::string final_output(int agent_id) const;

 private:
  enum class Phase { logging_in, checking_libraries, copying, starting, linked };

  /// The last lines of output, by their numbers among all lines of the helper.
  using Lines = std::map<std::uint64_t, std::string>;

  struct AgentStart {
    Host host;
    Phase phase = Phase::logging_in;
    /// As in "ssh exited with status 255".
    std::string ending = {};
    Lines output = {};
  };

  void attempt();
  void on_output(std::string_view line);
  void on_output(const start_script::Event& event);
  void finish_input();
  void helper_ended(int wait_status);
  void time_out();
  void fail(const AgentStart& agent, std::string_view cause);
  void set_phase(AgentStart& agent, Phase phase);
  std::size_t count_in(Phase phase) const { return phase_counts_[static_cast<int>(phase)]; }
  bool any_in(Phase phase) const { return count_in(phase) > 0; }
  /// Each line starts with a newline and is indented.
  std::string quote_output(const AgentStart& agent) const;

  asio::io_context& loop_;
  const Settings& settings_;
  LoginMethod method_;
  /// How the method before this one failed, if there was one.
  std::string earlier_failure_;
  std::map<int, AgentStart> agents_;
  std::array<std::size_t, 5> phase_counts_{};
  std::map<std::string, int> agent_of_label_;
  /// These lines may concern any of the agents.
  Lines common_output_;
  std::uint64_t lines_read_ = 0;
  std::shared_ptr<ShippedFiles> shipped_;
  std::set<int> lacking_libraries_;

  /// The last attempt is the current one. The others stay, since the event loop may still refer to them.
  std::list<HelperProcess> attempts_;
  bool running_ = false;
  bool abandoned_ = false;
  Timer deadline_{loop_};
  Timer retry_{loop_};
};

}  // namespace rondo::launch
