#pragma once

#include <deque>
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

/// One ssh to a host, or one srun to many. It follows each agent until that has called, and keeps its last output.
class Login {
 public:
  struct Target {
    int node = 0;
    Host host;
  };

  /// What all logins of a job have in common. It outlives them.
  struct Terms {
    LoginMethod method;
    std::string ticket;
    double timeout_seconds = 0;
    /// A host has let a login in.
    std::function<void()> admitted;
    std::function<void(const Failure&)> failed;
  };

  /// There is no cargo without --ship.
  Login(asio::io_context& loop, const Terms& terms, std::span<const Target> targets,
        std::shared_ptr<ShippedFiles> cargo);

  void begin();
  /// Whether this node's agent was expected. It is so only once.
  bool take_call(int node);
  /// Expects no more calls, and reports no more failures.
  void abandon();
  /// Looks whether the helper has ended.
  void poll();

  bool is_running() const { return running_; }
  bool awaits_admission() const;
  bool has_ended(int node) const { return !agents_.at(node).ending.empty(); }
  std::string last_words(int node) const;

 private:
  enum class Phase { logging_in, checking_libraries, copying, starting, linked };

  struct Progress {
    Host host;
    Phase phase = Phase::logging_in;
    /// As in "ssh exited with status 255".
    std::string ending = {};
    std::deque<std::string> output = {};
  };

  void attempt();
  void hear(std::string_view line);
  void hear(const start_script::News& news);
  void finish_input();
  void helper_ended(int wait_status);
  void time_out();
  void fail(const Progress& agent, std::string_view cause);
  bool any_in(Phase phase) const;

  asio::io_context& loop_;
  const Terms& terms_;
  std::map<int, Progress> agents_;
  std::map<std::string, int> node_of_label_;
  std::shared_ptr<ShippedFiles> cargo_;
  std::set<int> lacking_libraries_;

  /// The last is the present one. The others stay, since the event loop may still refer to them.
  std::list<HelperProcess> attempts_;
  bool running_ = false;
  bool abandoned_ = false;
  Timer deadline_{loop_};
  Timer retry_{loop_};
};

}  // namespace rondo::launch
