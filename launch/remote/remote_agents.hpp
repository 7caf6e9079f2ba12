#pragma once

#include <deque>
#include <functional>
#include <list>
#include <map>
#include <span>
#include <string>

#include "comm/connect/listener.hpp"
#include "launch/options/options.hpp"
#include "launch/os/event_loop.hpp"
#include "launch/remote/launcher_contact.hpp"
#include "launch/remote/login.hpp"
#include "launch/report/failure.hpp"

namespace rondo::launch {

/// Starts agents on other hosts and takes their calls. Made only when a job leaves this machine, as it opens a port.
class RemoteAgents {
 public:
  struct Events {
    std::function<void(int node, Descriptor link)> linked;
    /// An agent could not be started. All that are not yet linked are then given up, in silence.
    std::function<void(const Failure&)> failed;
  };

  using Target = Login::Target;

  RemoteAgents(asio::io_context& loop, const Options& options, Scheduler scheduler, const comm::Secret& secret,
               Events events);
  /// Close the links first: the agents then end, and this waits a moment for their logins to follow.
  ~RemoteAgents();

  /// May be called again, for further nodes. `command` is what --ship must carry.
  void start(std::span<const Target> targets, std::span<const std::string> command);

  /// For agents that someone else starts, as `rondo remote-agent NODE` or through `call_launcher`.
  std::string ticket() const { return ticket_.text(); }

  /// How a node's agent or login ended, and its last output. Each line starts with a newline and is indented. Empty if
  /// there is nothing to tell. It waits a moment for that news, which comes by another road than the link's end.
  std::string last_words(int node) const;

  /// A login to a host that has gone dark never ends by itself, so the destructor then waits only briefly.
  void expect_a_login_to_hang() { parting_seconds_ = 0.5; }

 private:
  comm::Listener::Answer answer(int node);
  void begin_logins();
  void give_up(const Failure& failure);

  asio::io_context& loop_;
  Events events_;
  bool ships_;
  double parting_seconds_ = 2;
  comm::Listener listener_;
  LauncherContact ticket_;
  Login::Terms terms_;

  std::list<Login> logins_;
  std::deque<Login*> not_begun_;
  std::map<int, Login*> login_of_node_;
  SignalWatch child_signals_;
};

}  // namespace rondo::launch
