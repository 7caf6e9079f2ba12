#pragma once

#include <vector>

#include <rondo/communicator.hpp>

namespace rondo::test {

/// Has every rank send every other a message at once. An all-to-all of short parts would connect only the leaders.
inline void greet_every_rank(const Communicator& ranks) {
  std::vector<Request> sends(ranks.size());
  for (int step = 1; step < ranks.size(); ++step)
    sends[step] = ranks.start_send({}, (ranks.rank() + step) % ranks.size());
  for (int step = 1; step < ranks.size(); ++step)
    ranks.receive({}, (ranks.rank() + ranks.size() - step) % ranks.size());
  wait_all(sends);
}

}  // namespace rondo::test
