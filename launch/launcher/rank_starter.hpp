#pragma once

#include <deque>
#include <functional>
#include <optional>

#include "launch/launcher/address_exchange.hpp"
#include "launch/launcher/agent_table.hpp"

namespace rondo::launch {

/// Starts cohorts, one at a time: it finds their nodes, waits for agents there, and opens the network if they need it.
class RankStarter {
 public:
  struct Events {
    /// These ranks are about to start.
    std::function<void(comm::Group)> enrolled;
    std::function<void(const std::string&)> notice;
  };

  RankStarter(AgentTable& nodes, AddressExchange& addresses, const Options& options, const Cluster& cluster,
              Events events);

  /// The job's first ranks. Without a command, they are those that the agents have adopted.
  void start(std::vector<std::string> command);
  /// A request that cannot be met is refused to its sender, and the job goes on.
  void spawn(const SpawnRequest& request);

  void node_ready() { advance(); }
  void node_started();
  bool is_idle() const { return orders_.empty(); }

 private:
  struct Order {
    Program program;
    std::optional<SpawnRequest> request = std::nullopt;
  };
  /// The ranks of a world_info that one node runs.
  struct Share {
    AgentProxy* node;
    std::vector<int> ranks;
  };

  void advance();
  /// Tells whether the nodes were ready.
  bool try_to_start(const Order& order);
  std::vector<Share> share_out_first(bool& oversubscribed);
  std::vector<Share> share_out_adopted();
  std::vector<Share> share_out_children(const SpawnRequest& request);
  WorldInfo plan(const Order& order, std::span<const Share> shares);
  void open_network_if_needed(std::span<const Share> shares);
  void answer(const SpawnRequest& request, const std::string& refusal);

  AgentTable& nodes_;
  AddressExchange& addresses_;
  const Options& options_;
  const Cluster& cluster_;
  Events events_;

  std::deque<Order> orders_;
  /// The latest, and the nodes that have yet to enrol it.
  comm::Group group_{.size = 0};
  std::size_t nodes_awaited_ = 0;
};

}  // namespace rondo::launch
