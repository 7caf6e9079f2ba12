#include "app_api/storage/relay.hpp"

#include <algorithm>
#include <map>

namespace rondo::storage {

Relay::Relay(const Communicator& world, bool has_file)
    : holders(world.allreduce(has_file ? 1 : 0)), holders_before(world.rank()) {
  if (holders == world.size()) return;
  ranks = world.dup();
  const std::vector<int> hosts = world.nodes();
  const std::vector<int> has = world.allgather(has_file ? 1 : 0);
  holders_before = static_cast<int>(std::count(has.begin(), has.begin() + world.rank(), 1));
  std::map<int, int> first_of_host;
  for (int rank = 0; rank < world.size(); ++rank) {
    if (has[rank] != 0) continue;
    const auto [first, is_first] = first_of_host.try_emplace(hosts[rank], rank);
    const int its_parent = is_first ? 0 : first->second;
    if (rank == world.rank()) parent = its_parent;
    if (its_parent == world.rank()) children.push_back(rank);
  }
}

}  // namespace rondo::storage
