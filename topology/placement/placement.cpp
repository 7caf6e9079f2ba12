#include "topology/placement/placement.hpp"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <numeric>
#include <set>
#include <utility>

namespace rondo::topology {
namespace {

using Cores = std::vector<Core>;
/// A level of the machine at which cores form domains. Null is the machine as a whole.
using Level = int Core::*;

template <class Choice>
Level level_of(Choice choice) {
  if (choice == Choice::package) return &Core::package;
  if (choice == Choice::numa) return &Core::numa;
  if (choice == Choice::l3) return &Core::l3;
  return nullptr;
}

/// Groups the cores that agree at a level, in order of first appearance.
std::vector<Cores> group_by(const Cores& cores, Level level) {
  if (level == nullptr) return {cores};
  std::vector<Cores> groups;
  for (const Core& core : cores) {
    const auto group = std::ranges::find(groups, core.*level, [&](const Cores& other) { return other[0].*level; });
    (group != groups.end() ? *group : groups.emplace_back()).push_back(core);
  }
  return groups;
}

/// Deals ranks to bins in turn, passing over the full ones. There must be room for all.
std::vector<std::vector<int>> deal(int ranks, std::span<const int> room) {
  std::vector<std::vector<int>> bins(room.size());
  std::vector<std::size_t> open(room.size());
  std::iota(open.begin(), open.end(), 0);
  for (int rank = 0; rank < ranks;) {
    std::erase_if(open, [&](std::size_t bin) { return std::ssize(bins[bin]) >= room[bin]; });
    for (const std::size_t bin : open) {
      if (rank < ranks) bins[bin].push_back(rank++);
    }
  }
  return bins;
}

int total(std::span<const int> counts) { return std::reduce(counts.begin(), counts.end()); }

/// How many ranks fit into each domain.
std::vector<int> room_in(const std::vector<Cores>& domains, int cores_per_rank) {
  std::vector<int> room(domains.size());
  std::ranges::transform(domains, room.begin(), [&](const Cores& cores) { return cores.size() / cores_per_rank; });
  return room;
}

/// The most cores that every rank can have inside one domain, and at least 1.
int equal_share(const std::vector<Cores>& domains, int ranks) {
  int share = 1;
  while (total(room_in(domains, share + 1)) >= ranks) ++share;
  return share;
}

/// Cuts a domain, sorted by speed, into the ranks' own cores. A slower core is used only once all faster ones are, and
/// each speed is shared as evenly as it can be, since the slowest rank sets the pace.
std::vector<Cores> divide(const Cores& domain, std::size_t ranks, std::size_t cores_per_rank, bool packed) {
  std::vector<Cores> shares(ranks);
  std::size_t dealt = 0;
  for (const Cores& tier : group_by(domain, &Core::speed)) {
    const std::size_t used = std::min(tier.size(), ranks * cores_per_rank - dealt);
    if (used == 0) break;
    dealt += used;
    for (std::size_t rank = 0, before = 0; rank < ranks; ++rank) {
      const std::size_t count = (dealt + ranks - 1 - rank) / ranks - shares[rank].size();
      const auto first = tier.begin() + (packed ? before : before * tier.size() / used);
      shares[rank].insert(shares[rank].end(), first, first + count);
      before += count;
    }
  }
  return shares;
}

/// All the cores that share a domain with one of `own`.
Cores widen(const Cores& own, const Cores& all, Level level) {
  if (level == nullptr) return own;
  Cores wide;
  std::ranges::copy_if(all, std::back_inserter(wide),
                       [&](const Core& core) { return std::ranges::find(own, core.*level, level) != own.end(); });
  return wide;
}

/// How many new ranks each host can take: its free slots. While those are too few, one more rank goes to the host that
/// it crowds least.
std::vector<int> room_on(std::span<const Capacity> hosts, int ranks) {
  std::vector<int> room(hosts.size());
  std::ranges::transform(hosts, room.begin(), [](const Capacity& host) {
    return std::max(0, std::min(host.slots - host.taken, host.limit));
  });
  std::set<std::pair<double, std::size_t>> by_crowding;
  const auto offer = [&](std::size_t host) {
    const auto [slots, limit, taken] = hosts[host];
    if (room[host] < limit) by_crowding.emplace((taken + room[host] + 1.0) / slots, host);
  };
  for (std::size_t host = 0; host < hosts.size(); ++host) offer(host);
  for (auto placed = std::accumulate(room.begin(), room.end(), std::int64_t{0}); placed < ranks; ++placed) {
    const std::size_t host = by_crowding.extract(by_crowding.begin()).value().second;
    ++room[host];
    offer(host);
  }
  return room;
}

}  // namespace

std::vector<std::vector<int>> assign_to_hosts(std::span<const Capacity> hosts, int ranks, MapBy map_by) {
  const std::vector<int> room = room_on(hosts, ranks);
  if (map_by == MapBy::node) return deal(ranks, room);

  std::vector<std::vector<int>> ranks_of(hosts.size());
  for (int rank = 0, host = 0; rank < ranks; ++rank) {
    while (std::ssize(ranks_of[host]) == room[host]) ++host;
    ranks_of[host].push_back(rank);
  }
  return ranks_of;
}

std::vector<Binding> place(const Machine& machine, int ranks, const Policy& policy) {
  Cores cores = machine.cores;
  std::ranges::stable_sort(cores, std::greater{}, &Core::speed);
  const std::vector<Cores> domains = group_by(cores, level_of(policy.map_by));

  const bool one_each = policy.map_by == MapBy::core || policy.bind_to == BindTo::core;
  const int share = std::min(equal_share(domains, ranks), std::max(1, machine.slots() / ranks));
  const int cores_per_rank = policy.cores_per_rank.value_or(one_each ? 1 : share);
  std::vector<Binding> bindings(ranks, Binding{.threads = cores_per_rank});

  // A quota suggests a container. Other containers then use the same cores, so binding to them would not help.
  const bool has_quota = policy.bind_to == BindTo::share && machine.slots() < std::ssize(cores);
  const std::vector<int> room = room_in(domains, cores_per_rank);
  if (policy.bind_to == BindTo::none || has_quota || machine.is_shared() || total(room) < ranks) return bindings;

  const std::vector<std::vector<int>> ranks_of = deal(ranks, room);
  for (std::size_t domain = 0; domain < domains.size(); ++domain) {
    const std::vector<Cores> shares =
        divide(domains[domain], ranks_of[domain].size(), cores_per_rank, policy.map_by == MapBy::core);
    for (std::size_t i = 0; i < shares.size(); ++i) {
      Binding& binding = bindings[ranks_of[domain][i]];
      binding.own = shares[i];
      binding.allowed = widen(binding.own, cores, level_of(policy.bind_to));
    }
  }
  return bindings;
}

}  // namespace rondo::topology
