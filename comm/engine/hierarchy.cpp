#include "comm/engine/hierarchy.hpp"

#include <bit>

namespace rondo::comm {

void append_subtree(std::vector<Subtree>& subtrees, Subtree next, int ranks) {
  for (; !subtrees.empty(); subtrees.pop_back()) {
    const Subtree left = subtrees.back();
    const bool is_left_child = std::has_single_bit<unsigned>(left.count) && left.first % (2 * left.count) == 0;
    if (!is_left_child || left.first + left.count != next.first) break;
    if (next.count != std::min(left.count, ranks - next.first)) break;
    next = {left.first, left.count + next.count};
  }
  subtrees.push_back(next);
}

Hierarchy::Hierarchy(RankHosts map, int rank)
    : map_(std::move(map)),
      hosts_(map_.hosts()),
      host_(map_.host_of(rank)),
      is_in_blocks_(map_.is_in_blocks()),
      local_ranks_(map_.ranks_of(host_)),
      local_rank_(local_rank_of(rank)) {
  for (const int local : local_ranks_) append_subtree(local_subtrees_, {local, 1}, map_.ranks());
  if (hosts_ > 1 && is_leader()) find_links();
}

void Hierarchy::find_links() {
  // A message takes several times longer to arrive than to send, so this is faster than a binomial tree.
  constexpr int radix = 4;
  // A host other than 0 is the child of the one that lacks its lowest digit. Host 0's last child is the other top.
  int place = 1;
  while (host_ == 0 ? place * radix < hosts_ : host_ % (place * radix) == 0) place *= radix;
  const int parent = host_ == 0 ? (hosts_ - 1) / place * place : host_ - host_ % (place * radix);
  const int end = host_ == 0 ? parent : std::min(host_ + place, hosts_);
  is_top_ = host_ == 0 || (parent == 0 && end == hosts_);

  for (int width = 1; host_ + width < end; width *= radix) {
    for (int child = host_ + width; child < std::min(host_ + radix * width, end); child += width) {
      links_.push_back({leader_of(child), child, std::min(child + width, end), false});
    }
  }
  links_.push_back({leader_of(parent), host_, end, true});
}

}  // namespace rondo::comm
