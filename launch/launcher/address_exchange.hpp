#pragma once

#include <map>
#include <set>

#include "launch/launcher/agent_table.hpp"

namespace rondo::launch {

/// Collects where the job's ranks listen, and sends that to the agents in batches. No rank listens before `open`.
class AddressExchange {
 public:
  AddressExchange(asio::io_context& loop, AgentTable& agents) : agents_(agents), timer_(loop) {}

  bool is_open() const { return !listening_agents_.empty(); }

  /// Makes the agent's ranks listen, including those that start later.
  void open(AgentProxy& agent, const Options& options) {
    if (!listening_agents_.insert(agent.number).second) return;
    agent.send(OpenNetwork{{agents_.secret(), options.comm.ports}, options.interfaces});
    agent.send(published_);
  }

  void add(const AgentProxy& agent, const comm::HostAddresses& addresses) {
    host_indices_[agent.number] = published_.hosts.size() + batch_.hosts.size();
    batch_.hosts.push_back(addresses);
  }

  /// A batch is sent once every rank is known, or else 0.1 s after its first entry, so a slow rank delays no other.
  void add(const AgentProxy& agent, const Listening& message, int ranks_so_far) {
    batch_.peers.push_back({static_cast<comm::ProcessId>(message.rank), host_indices_.at(agent.number), message.port});
    if (std::ssize(published_.peers) + std::ssize(batch_.peers) >= ranks_so_far) return publish();
    if (batch_.peers.size() == 1) timer_.start(0.1, [this] { publish(); });
  }

 private:
  void publish() {
    timer_.cancel();
    for (AgentProxy& agent : agents_) {
      if (listening_agents_.contains(agent.number)) agent.send(batch_);
    }
    published_.add(std::exchange(batch_, {}));
  }

  AgentTable& agents_;
  Timer timer_;
  std::set<int> listening_agents_;
  std::map<int, std::uint32_t> host_indices_;
  comm::PeerDirectory published_;
  comm::PeerDirectory batch_;
};

}  // namespace rondo::launch
