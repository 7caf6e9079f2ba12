#pragma once

#include <map>
#include <vector>

#include "comm/connect/address_table.hpp"
#include "launch/agent/local_ranks.hpp"

namespace rondo::launch {

/// Tells this host's ranks where their peers listen. It asks the launcher only about a peer that it does not know, and
/// the answer covers all ranks of that peer's host.
class AddressCache {
 public:
  AddressCache(LocalRanks& ranks, WatchedRank::Report ask_launcher)
      : ranks_(ranks), ask_launcher_(std::move(ask_launcher)) {}

  void receive(const AddressRequest& request) {
    if (const std::optional<comm::AddressTable::Entry> known = table_.find(request.peer)) {
      std::ranges::find(ranks_, request.rank, &WatchedRank::rank)
          ->send(comm::PeerDirectory{*known->host, {{request.peer, known->port}}});
    } else {
      if (!unanswered_.contains(request.peer)) ask_launcher_(request);
      unanswered_[request.peer].push_back(request);
    }
  }

  void receive(const comm::PeerDirectory& more) {
    table_.add(more);
    for (const comm::PeerPort& peer : more.peers) {
      const auto requests = unanswered_.extract(peer.process);
      if (requests.empty()) continue;
      for (const AddressRequest& request : requests.mapped()) receive(request);
    }
  }

 private:
  LocalRanks& ranks_;
  WatchedRank::Report ask_launcher_;
  comm::AddressTable table_;
  std::map<comm::ProcessId, std::vector<AddressRequest>> unanswered_;
};

}  // namespace rondo::launch
