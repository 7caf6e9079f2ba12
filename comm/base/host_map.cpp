#include "comm/base/host_map.hpp"

#include <unordered_map>

namespace rondo::comm {

HostMap HostMap::of(std::span<const int> labels) {
  HostMap map{static_cast<int>(labels.size())};
  std::unordered_map<int, int> numbers;
  std::vector<int> hosts(map.ranks);
  std::ranges::transform(labels, hosts.begin(),
                         [&](int label) { return numbers.try_emplace(label, numbers.size()).first->second; });

  for (int rank = 0; rank < map.ranks;) {
    Run run{rank, hosts[rank]};
    const auto advance_while = [&](auto expected_host) {
      while (rank < map.ranks && hosts[rank] == expected_host()) ++rank;
      return rank - run.first_rank;
    };
    run.each = advance_while([&] { return run.first_host; });
    run.hosts = (advance_while([&] { return run.first_host + (rank - run.first_rank) / run.each; }) - 1) / run.each + 1;
    advance_while([&] { return run.host_of(rank); });
    run.hosts_so_far = std::max(map.runs.empty() ? 0 : map.hosts(), run.first_host + run.hosts);
    map.runs.push_back(run);
  }
  return map;
}

std::vector<int> HostMap::ranks_of(int host) const {
  std::vector<int> found;
  for (const Run& run : runs) {
    if (host < run.first_host || host >= run.first_host + run.hosts) continue;
    const int end = end_of(run);
    for (int first = run.first_rank + (host - run.first_host) * run.each; first < end; first += run.hosts * run.each) {
      for (int rank = first; rank < std::min(first + run.each, end); ++rank) found.push_back(rank);
    }
  }
  return found;
}

bool HostMap::is_in_blocks() const {
  int last_host = 0;
  for (const Run& run : runs) {
    if (run.first_host < last_host || end_of(run) - run.first_rank > run.hosts * run.each) return false;
    last_host = run.first_host + run.hosts - 1;
  }
  return true;
}

}  // namespace rondo::comm
