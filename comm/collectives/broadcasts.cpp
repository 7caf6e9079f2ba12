#include "comm/collectives/broadcasts.hpp"

#include <ranges>

#include "comm/collectives/on_host.hpp"

namespace rondo::comm {
namespace {

/// Up to this length, a leader can afford to send all the data over each link of the tree.
constexpr std::size_t longest_on_tree = 32 << 10;
/// So it can if each rank has added no more than this, as in making a communicator.
constexpr std::size_t few_bytes_per_rank = 32;
/// A long broadcast is pipelined in pieces of this length.
constexpr std::size_t pipelined_piece_bytes = 256 << 10;

/// The leaders from which and to which one leader passes a broadcast.
struct Relay {
  std::optional<int> from = std::nullopt;
  std::vector<int> to = {};
};

Relay relay_on_tree(const Hierarchy& hierarchy, int source) {
  Relay relay;
  for (const Hierarchy::Link& link : hierarchy.links() | std::views::reverse) {
    link.leads_to(source) ? void(relay.from = link.rank) : relay.to.push_back(link.rank);
  }
  return relay;
}

/// In a chain each leader sends the data once. With too few pieces to fill one, a binary tree is faster.
Relay relay_in_pipeline(const Hierarchy& hierarchy, int source, std::size_t pieces) {
  const int hosts = hierarchy.hosts();
  const int fan_out = std::cmp_less_equal(hosts, pieces + 2) ? 1 : 2;
  const int place = hierarchy.host_at(-source);
  const auto leader_at = [&](int other) { return hierarchy.leader_of((source + other) % hosts); };
  Relay relay;
  if (place > 0) relay.from = leader_at((place - 1) / fan_out);
  for (int child = fan_out * place + 1; child <= fan_out * (place + 1) && child < hosts; ++child) {
    relay.to.push_back(leader_at(child));
  }
  return relay;
}

Task broadcast_across_hosts(Collective& c, Bytes data, int root) {
  const Hierarchy& hierarchy = c.hierarchy();
  const int source = hierarchy.host_of(root);
  const int holder = source == hierarchy.host() ? hierarchy.local_rank_of(root) : 0;
  const std::size_t pieces = data.empty() ? 1 : (data.size() - 1) / pipelined_piece_bytes + 1;
  const auto piece = [&](std::size_t i) { return piece_from(data, i * pipelined_piece_bytes, pipelined_piece_bytes); };
  Relay relay;
  if (hierarchy.is_leader()) {
    const bool is_short = data.size() <= longest_on_tree;
    relay = is_short ? relay_on_tree(hierarchy, source) : relay_in_pipeline(hierarchy, source, pieces);
  }

  Transfers receives(pieces);
  for (std::size_t i = 0; relay.from && i < pieces; ++i) receives[i] = c.receive(piece(i), *relay.from);
  Transfers sends;
  for (std::size_t i = 0; i < pieces; ++i) {
    // A leader that has the piece before its host does passes it on first.
    co_await c.finish(receives[i]);
    if (holder != 0) co_await broadcast_on_host(c, piece(i), piece(i).size(), holder);
    for (const int next : relay.to) sends.push_back(c.send(piece(i), next));
    if (holder == 0) co_await broadcast_on_host(c, piece(i), piece(i).size());
  }
  co_await finish_all(c, sends);
}

/// The shares go up the tree, the two tops swap theirs, and the whole comes down.
Task allgather_on_tree(Collective& c, Bytes whole, const Shares& shares) {
  const Hierarchy& hierarchy = c.hierarchy();
  for (const Hierarchy::Link& child : hierarchy.children()) {
    co_await receive_from(c, shares.of(whole, child.first_host, child.end_host), child.rank);
  }
  const Hierarchy::Link& parent = hierarchy.parent();
  Bytes missing = whole;
  if (hierarchy.is_top()) {
    missing = parent.first_host == 0 ? shares.of(whole, parent.end_host, hierarchy.hosts())
                                     : shares.of(whole, 0, parent.first_host);
  }
  const Transfer up = c.send(shares.of(whole, parent.first_host, parent.end_host), parent.rank);
  // Below the tops, the answer overwrites what was sent.
  if (!hierarchy.is_top()) co_await c.finish(up);
  co_await receive_from(c, missing, parent.rank);
  Transfers sends;
  for (const Hierarchy::Link& child : hierarchy.children() | std::views::reverse) {
    sends.push_back(c.send(whole, child.rank));
  }
  co_await c.finish(up);
  co_await finish_all(c, sends);
}

}  // namespace

Task barrier(Collective& c) {
  co_await c.round();
  if (c.hierarchy().hosts() == 1) co_return;
  const Shares nothing{[](int /*host*/) { return std::size_t{0}; }};
  if (c.hierarchy().is_leader()) co_await allgather_on_tree(c, {}, nothing);
  co_await c.round();
}

Task broadcast(Collective& c, Bytes data, int root) {
  if (c.hierarchy().hosts() == 1) return broadcast_on_host(c, data, data.size(), root);
  return broadcast_across_hosts(c, data, root);
}

Task allgather(Collective& c, ConstBytes mine, Incoming all) {
  const Hierarchy& hierarchy = c.hierarchy();
  const auto given_part = [&](int rank) { return *all(rank); };
  if (hierarchy.hosts() == 1) co_return co_await gather_on_host(c, mine, given_part, true);

  const PartsByHost<std::byte> parts(c, all);
  const Bytes whole = parts.whole();
  const auto local_part = [&](int local) { return parts.part(hierarchy.local_ranks()[local]); };
  co_await gather_on_host(c, mine, local_part, hierarchy.is_leader());
  if (hierarchy.is_leader()) {
    const Shares shares = parts.shares();
    const bool is_short = whole.size() <= std::max(longest_on_tree, few_bytes_per_rank * c.size());
    co_await (is_short ? allgather_on_tree : allgather_by_doubling)(c, whole, shares);
  }
  co_await broadcast_on_host(c, whole, whole.size());
  parts.copy_to_program();
}

/// Bruck's algorithm: each step doubles the run of hosts, starting with its own, whose shares a leader holds.
Task allgather_by_doubling(Collective& c, Bytes whole, const Shares& shares) {
  const Hierarchy& hierarchy = c.hierarchy();
  const int hosts = hierarchy.hosts();
  for (int held = 1; held < hosts; held *= 2) {
    const int count = std::min(held, hosts - held);
    Transfers transfers;
    // A run that passes the last host takes two messages.
    const auto start_for_run = [&](int first, auto start) {
      transfers.push_back(start(shares.of(whole, first, std::min(first + count, hosts))));
      if (first + count > hosts) transfers.push_back(start(shares.of(whole, 0, first + count - hosts)));
    };
    const int from = hierarchy.host_at(held);
    const int to = hierarchy.host_at(-held);
    start_for_run(from, [&](Bytes run) { return c.receive(run, hierarchy.leader_of(from)); });
    start_for_run(hierarchy.host(), [&](Bytes run) { return c.send(run, hierarchy.leader_of(to)); });
    co_await finish_all(c, transfers);
  }
}

}  // namespace rondo::comm
