#pragma once

#include <deque>
#include <functional>
#include <list>
#include <map>
#include <span>
#include <string>

#include "comm/connect/listener.hpp"
#include "launch/options/options.hpp"
#include "launch/remote/launcher_contact.hpp"
#include "launch/remote/login.hpp"

namespace rondo::launch {

/// Starts agents on other hosts and accepts their connections. It opens a port, so a job on one host has none.
class RemoteAgents {
 public:
  using Target = Login::Target;
  using OnLink = std::function<void(int agent_id, Descriptor link)>;

  /// `fail` is called for the first agent that cannot be started. All that have not connected are then given up.
  RemoteAgents(asio::io_context& loop, const Options& options, Scheduler scheduler, const comm::Secret& secret,
               OnLink on_link, OnFailure fail);
  /// Close the links first: the agents then end, and this waits a moment for their logins to follow.
  ~RemoteAgents();

  /// May be called again, for further hosts. `programs` are what --ship must carry.
  void start(std::span<const Target> targets, std::span<const Program> programs);

  /// The text of the `LauncherContact`, for agents that ranks start.
  std::string contact() const { return contact_.text(); }

  /// How a host's agent or login ended, and its last output. Each line starts with a newline and is indented. The call
  /// waits a moment for that output, which may arrive after the link has closed.
  std::string final_output(int agent_id) const;

  /// A login to a host that has stopped answering never ends by itself, so the destructor then waits only briefly.
  void expect_a_login_to_hang() { exit_wait_seconds_ = 0.5; }

 private:
  comm::Listener::Answer answer(int agent_id);
  void begin_logins();
  void poll_unlinked();
  void give_up(const Failure& failure);

  asio::io_context& loop_;
  OnLink on_link_;
  OnFailure fail_;
  bool ships_;
  double exit_wait_seconds_ = 2;
  comm::Listener listener_;
  LauncherContact contact_;
  Login::Settings settings_;

  std::list<Login> logins_;
  std::deque<Login*> not_begun_;
  /// These hold the logins that have begun, until they are found to be past that phase.
  std::vector<Login*> logging_in_;
  std::vector<Login*> unlinked_;
  std::map<int, Login*> login_of_agent_;
  SignalWatch child_signals_;
};

}  // namespace rondo::launch
