#pragma once

#include "comm/base/host_map.hpp"
#include "comm/base/packed_table.hpp"

namespace rondo::comm {

/// A `HostMap` as a rank keeps it. The ranks of a grid change host every few steps, and so many runs would take far
/// more room than a table. Copies share that table.
class RankHosts {
 public:
  RankHosts(HostMap map = {});

  bool is_known() const { return hosts_ > 0; }
  int ranks() const { return map_.ranks; }
  int hosts() const { return hosts_; }
  int host_of(int rank) const { return has_tables() ? static_cast<int>(hosts_of_ranks_[rank]) : map_.host_of(rank); }
  int first_rank_of(int host) const {
    return has_tables() ? static_cast<int>(first_ranks_[host]) : map_.first_rank_of(host);
  }
  std::vector<int> ranks_of(int host) const;
  bool is_in_blocks() const { return is_in_blocks_; }

 private:
  bool has_tables() const { return !hosts_of_ranks_.empty(); }

  /// It has no runs if there are tables.
  HostMap map_;
  int hosts_;
  bool is_in_blocks_;
  PackedTable hosts_of_ranks_;
  PackedTable first_ranks_;
};

}  // namespace rondo::comm
