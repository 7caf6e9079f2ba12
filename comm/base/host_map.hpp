#pragma once

#include <algorithm>
#include <span>
#include <vector>

namespace rondo::comm {

/// Says which ranks of a group share a host. Hosts are numbered from 0, in the order of their first ranks.
///
/// A group that is dealt evenly, in blocks or round robin, takes one run however large it is. A map without runs
/// stands for a placement that is not known.
struct HostMap {
  /// From `first_rank` up to the next run, `hosts` hosts from `first_host` on take `each` ranks in turn.
  struct Run {
    int first_rank = 0;
    int first_host = 0;
    int hosts = 1;
    int each = 1;
    /// The number of hosts in this run and those before it.
    int hosts_so_far = 1;

    int host_of(int rank) const { return first_host + (rank - first_rank) / each % hosts; }
  };

  int ranks = 0;
  std::vector<Run> runs = {};

  /// Ranks with the same label share a host.
  static HostMap of(std::span<const int> labels);
  static HostMap one_host(int ranks) { return {ranks, {{.each = ranks}}}; }
  static HostMap host_for_each(int ranks) { return {ranks, {{.hosts = ranks, .hosts_so_far = ranks}}}; }

  int hosts() const { return runs.back().hosts_so_far; }
  int host_of(int rank) const { return std::ranges::upper_bound(runs, rank, {}, &Run::first_rank)[-1].host_of(rank); }
  int first_rank_of(int host) const {
    const Run& run = *std::ranges::upper_bound(runs, host, {}, &Run::hosts_so_far);
    return run.first_rank + (host - run.first_host) * run.each;
  }
  std::vector<int> ranks_of(int host) const;
  /// Tells whether the ranks of each host are consecutive.
  bool is_in_blocks() const;

 private:
  int end_of(const Run& run) const { return &run == &runs.back() ? ranks : (&run + 1)->first_rank; }
};

}  // namespace rondo::comm
