#include "comm/base/rank_hosts.hpp"

#include <utility>

namespace rondo::comm {

RankHosts::RankHosts(HostMap map)
    : map_(std::move(map)), hosts_(map_.runs.empty() ? 0 : map_.hosts()), is_in_blocks_(map_.is_in_blocks()) {
  // A run takes the room of about a dozen entries.
  if (map_.runs.size() <= 1 || 12 * std::ssize(map_.runs) < map_.ranks) return;
  const auto table_of = [&](int count, int (HostMap::*entry)(int) const) {
    std::vector<int> entries(count);
    for (int i = 0; i < count; ++i) entries[i] = (map_.*entry)(i);
    return PackedTable(entries);
  };
  hosts_of_ranks_ = table_of(map_.ranks, &HostMap::host_of);
  first_ranks_ = table_of(hosts_, &HostMap::first_rank_of);
  map_ = HostMap{map_.ranks};
}

std::vector<int> RankHosts::ranks_of(int host) const {
  if (!has_tables()) return map_.ranks_of(host);
  std::vector<int> found;
  for (int rank = first_rank_of(host); rank < ranks(); ++rank) {
    if (host_of(rank) == host) found.push_back(rank);
  }
  return found;
}

}  // namespace rondo::comm
