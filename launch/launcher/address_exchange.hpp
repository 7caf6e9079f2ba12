#pragma once

#include <map>
#include <vector>

#include "launch/launcher/agent_table.hpp"

namespace rondo::launch {

/// Collects where the job's ranks listen, and tells an agent of those hosts that it asks about. No agent is told
/// anything twice. No rank listens before `open`.
class AddressExchange {
 public:
  explicit AddressExchange(AgentTable& agents) : agents_(agents) {}

  bool is_open() const { return !hosts_.empty(); }

  /// Makes the agent's ranks listen, including those that start later.
  void open(AgentProxy& agent, const Options& options) {
    if (hosts_.try_emplace(agent.number).second)
      agent.send(OpenNetwork{agents_.secret(), options.comm.ports, options.interfaces});
  }

  void receive(const AgentProxy& agent, const comm::HostAddresses& addresses) {
    hosts_.at(agent.number).directory.host = addresses;
  }

  void receive(const AgentProxy& agent, const Listening& message) {
    const auto process = static_cast<comm::ProcessId>(message.rank);
    ListeningHost& host = hosts_.at(agent.number);
    host.directory.peers.push_back({process, message.port});
    Peer& peer = peers_[process];
    peer.host = &host;
    for (AgentProxy* asker : std::exchange(peer.askers, {})) tell(*asker, host);
  }

  void receive(AgentProxy& agent, const AddressRequest& request) {
    Peer& peer = peers_[request.peer];
    peer.host != nullptr ? tell(agent, *peer.host) : peer.askers.push_back(&agent);
  }

 private:
  struct ListeningHost {
    comm::PeerDirectory directory;
    /// How many of the directory's peers each agent has been told of, by the agent's number.
    std::map<int, std::ptrdiff_t> told;
  };

  struct Peer {
    /// This is null until the process listens. Until then, the agents that ask have to wait.
    ListeningHost* host = nullptr;
    std::vector<AgentProxy*> askers;
  };

  static void tell(AgentProxy& agent, ListeningHost& host) {
    const auto& [addresses, peers] = host.directory;
    const auto news = peers.begin() + std::exchange(host.told[agent.number], std::ssize(peers));
    if (news != peers.end()) agent.send(comm::PeerDirectory{addresses, {news, peers.end()}});
  }

  AgentTable& agents_;
  /// The key is the number of the host's agent.
  std::map<int, ListeningHost> hosts_;
  std::map<comm::ProcessId, Peer> peers_;
};

}  // namespace rondo::launch
