#pragma once

#include <span>
#include <vector>

#include "comm/base/rank_hosts.hpp"

namespace rondo::comm {

/// A run of ranks that is a node of the tree by which every reduction combines them: a run is split after the largest
/// power of two that leaves some over.
struct Subtree {
  int first;
  int count;
};

/// Adds a subtree to a list of those before it, and joins it with its siblings there. The whole tree has `ranks`.
void append_subtree(std::vector<Subtree>& subtrees, Subtree next, int ranks);

/// One rank's view of a communicator as hosts, each of which is led by its first rank.
///
/// The leaders form one fixed tree, whose links carry the short collectives of every kind and root. A host has up to
/// three children for each power of four, and the hosts below it are consecutive. Two hosts are at the top, each as the
/// other's parent, which saves a step on the way up and down.
class Hierarchy {
 public:
  struct Link {
    /// The leader at the other end.
    int rank;
    /// The hosts below the lower end.
    int first_host;
    int end_host;
    bool is_upward;

    bool leads_to(int host) const { return (first_host <= host && host < end_host) != is_upward; }
  };

  Hierarchy(RankHosts map, int rank);

  const RankHosts& map() const { return map_; }
  int hosts() const { return hosts_; }
  int host() const { return host_; }
  int host_of(int rank) const { return map_.host_of(rank); }
  int leader_of(int host) const { return map_.first_rank_of(host); }
  /// Returns the host that lies `distance` places round the ring of hosts, either way.
  int host_at(int distance) const { return (host_ + distance + hosts_) % hosts_; }
  bool is_in_blocks() const { return is_in_blocks_; }

  /// The ranks of this host, in rising order. A local rank is a place in this list.
  const std::vector<int>& local_ranks() const { return local_ranks_; }
  int local_size() const { return static_cast<int>(local_ranks_.size()); }
  int local_rank() const { return local_rank_; }
  int local_rank_of(int rank) const { return std::ranges::lower_bound(local_ranks_, rank) - local_ranks_.begin(); }
  bool is_leader() const { return local_rank_ == 0; }
  /// The largest subtrees that lie wholly on this host.
  std::span<const Subtree> local_subtrees() const { return local_subtrees_; }

  /// The links to the children, smallest first, and then to the parent. Only leaders of several hosts have any.
  std::span<const Link> links() const { return links_; }
  std::span<const Link> children() const { return links().first(links_.size() - 1); }
  const Link& parent() const { return links_.back(); }
  bool is_top() const { return is_top_; }

 private:
  void find_links();

  RankHosts map_;
  int hosts_;
  int host_;
  bool is_in_blocks_;
  std::vector<int> local_ranks_;
  int local_rank_;
  std::vector<Subtree> local_subtrees_;
  std::vector<Link> links_;
  bool is_top_ = false;
};

}  // namespace rondo::comm
