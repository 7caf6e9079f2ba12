#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>

#include "launch/launcher/cluster.hpp"
#include "launch/launcher/local_agent.hpp"
#include "launch/protocol/channel.hpp"
#include "launch/protocol/messages.hpp"
#include "launch/remote/remote_agents.hpp"

namespace rondo::launch {

/// A host, and the launcher's link to its agent.
struct AgentProxy {
  enum class Stage { unused, starting, ready, finished };

  /// Whatever is told to a node without a link is dropped.
  void send(const ToAgent& message) {
    if (link) link->send(message);
  }

  /// Never "localhost".
  std::string shown_name() const;

  int number = 0;
  Host host;
  Stage stage = Stage::unused;
  /// Whether its link crosses the network.
  bool remote = false;
  /// Known once it is ready.
  Capacity capacity;
  /// All that it has been given, and how many of them have not ended.
  std::vector<int> ranks;
  int live_ranks = 0;

  std::optional<Channel<FromAgent, ToAgent>> link;
  int silent_seconds = 0;
};

/// The nodes of a job. It starts an agent on each when asked, and notices when one is lost.
class AgentTable {
 public:
  struct Events {
    std::function<void(AgentProxy&, const FromAgent&)> news;
    /// A node that was lost is then reported as `Finished`.
    std::function<void(const Failure&)> failed;
  };

  AgentTable(asio::io_context& loop, const Options& options, Scheduler scheduler, Events events);

  /// Adds the host, unless it is known.
  AgentProxy& find(const Host& host);
  AgentProxy* find_known(std::string_view host_name);
  /// Starts agents on those that are unused. `command` is what they are to run.
  void start(std::span<AgentProxy* const> nodes, std::span<const std::string> command);
  /// Adds nodes whose agents someone else starts: the first at the end of `link`, the others with the returned ticket.
  std::string expect(const std::vector<Host>& hosts, Descriptor link);
  /// Stops waiting for agents that have not called.
  void abandon_starting();

  void send_to_all(const ToAgent& message);
  const comm::Secret& secret();
  /// Whether the launcher has a port of its own.
  bool is_listening() const { return remote_agents_.has_value(); }
  /// If `report` is that of a lost node, what is known of its end, as indented lines.
  std::string last_words(const std::string& report) const;

  auto begin() { return nodes_.begin(); }
  auto end() { return nodes_.end(); }

 private:
  AgentProxy& add(const Host& host);
  RemoteAgents& remote_agents();
  void link(AgentProxy& node, Descriptor socket);
  void hear(AgentProxy& node, const FromAgent& news);
  void lose(AgentProxy& node, const std::string& report, bool is_unreachable = false);
  void count_silence();
  void name_expected_node();

  asio::io_context& loop_;
  const Options& options_;
  Scheduler scheduler_;
  Events events_;
  std::optional<comm::Secret> secret_;
  // These wait for their agents, which end once the links below have closed.
  std::optional<LocalAgent> local_agent_;
  std::optional<RemoteAgents> remote_agents_;
  std::deque<AgentProxy> nodes_;
  /// Those across the network, by the report of their loss.
  std::map<std::string, int> lost_;
  /// By node, as the scheduler knows them. The nodes themselves take the names that their agents report.
  std::vector<Host> expected_;
  Timer clock_{loop_};
  Timer calls_due_{loop_};
};

}  // namespace rondo::launch
