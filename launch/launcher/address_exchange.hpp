#pragma once

#include <map>
#include <set>

#include "launch/launcher/agent_table.hpp"

namespace rondo::launch {

/// Collects where the job's ranks listen, and tells every node in batches. No rank listens until it is opened.
class AddressExchange {
 public:
  AddressExchange(asio::io_context& loop, AgentTable& nodes) : nodes_(nodes), timer_(loop) {}

  bool is_open() const { return !members_.empty(); }

  /// Has the node's ranks listen, both present and future.
  void open(AgentProxy& node, const Options& options) {
    if (!members_.insert(node.number).second) return;
    node.send(OpenNetwork{{nodes_.secret(), options.comm.ports}, options.interfaces});
    node.send(published_);
  }

  void add(const AgentProxy& node, const comm::HostAddresses& site) {
    site_numbers_[node.number] = published_.hosts.size() + batch_.hosts.size();
    batch_.hosts.push_back(site);
  }

  /// A batch leaves when it completes the book, or else a moment after it was begun: a slow rank holds up nobody.
  void add(const AgentProxy& node, const Listening& news, int ranks_so_far) {
    batch_.peers.push_back({static_cast<comm::ProcessId>(news.rank), site_numbers_.at(node.number), news.port});
    if (std::ssize(published_.peers) + std::ssize(batch_.peers) >= ranks_so_far) return publish();
    if (batch_.peers.size() == 1) timer_.start(0.1, [this] { publish(); });
  }

 private:
  void publish() {
    timer_.cancel();
    for (AgentProxy& node : nodes_) {
      if (members_.contains(node.number)) node.send(batch_);
    }
    published_.add(std::exchange(batch_, {}));
  }

  AgentTable& nodes_;
  Timer timer_;
  std::set<int> members_;
  std::map<int, std::uint32_t> site_numbers_;
  comm::PeerDirectory published_;
  comm::PeerDirectory batch_;
};

}  // namespace rondo::launch
