#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include <rondo/error.hpp>

namespace rondo::launch {

/// The room on one node for ranks that are spawned.
struct Occupancy {
  int slots = 1;
  int taken = 0;
  /// How many more it may be given, slots or no slots.
  int most = 0;
};

/// The ranks for each node, numbered in the order of the nodes. Free slots are filled in that order too, and after them
/// the node with the fewest ranks per slot.
inline std::vector<std::vector<int>> fill(const std::vector<Occupancy>& nodes, int ranks) {
  std::vector<Occupancy> left = nodes;
  const auto crowding = [](const Occupancy& node) {
    return std::pair(node.most <= 0, node.taken < node.slots ? 0 : (node.taken + 1.0) / node.slots);
  };
  for (int rank = 0; rank < ranks; ++rank) {
    Occupancy& best = *std::ranges::min_element(left, {}, crowding);
    if (best.most-- <= 0) throw InputError("the hosts have room for only " + std::to_string(rank) + " more");
    ++best.taken;
  }

  std::vector<std::vector<int>> numbers(nodes.size());
  for (int rank = 0, i = 0; rank < ranks; ++i) {
    for (int taken = nodes[i].taken; taken < left[i].taken; ++taken) numbers[i].push_back(rank++);
  }
  return numbers;
}

}  // namespace rondo::launch
