#include "comm/collectives/preconnect.hpp"

#include <algorithm>

#include "comm/collectives/transfers.hpp"

namespace rondo::comm {
namespace {

/// Pairs on one node need no connection.
bool has_path(const Collective& c, int distance) {
  Router& router = c.engine().router();
  const ProcessId peer = c.process_of(c.neighbour(distance));
  return router.is_local(peer) || router.network().transport_to(peer) != nullptr;
}

auto path_to(Collective& c, int distance) {
  return c.until([&c, distance] { return has_path(c, distance); }, [] {});
}

void start_connect(const Collective& c, int distance) {
  // Half way round the ring, the two ranks would connect to each other at once, so only the lower one does.
  if (has_path(c, distance) || (2 * distance == c.size() && c.rank() >= distance)) return;
  c.engine().router().network().connect(c.process_of(c.neighbour(distance)));
}

/// Runs a barrier whose strides stop growing at `reach`.
Task dissemination_barrier(Collective& c, int reach) {
  for (int heard_from = 1; heard_from < c.size(); heard_from += std::min(heard_from, reach)) {
    co_await send_and_receive(c, {}, {}, std::min(heard_from, reach));
  }
}

}  // namespace

Task connect_ring(Collective& c, RingPacing pacing, const std::function<void(int, int)>& progress) {
  Network& network = c.engine().router().network();
  const int steps = c.size() / 2;
  const int window = std::min(pacing.window, steps);
  for (int step = 1; step <= window; ++step) start_connect(c, step);

  for (int step = 1; step <= steps; ++step) {
    co_await path_to(c, step);
    if (step % pacing.steps_between_barriers == 0 || step == steps) co_await dissemination_barrier(c, step);
    progress(step, steps);
    if (step + window > steps) continue;

    co_await path_to(c, -window);
    // The turn brings the address of its target. Otherwise every host would ask the launcher about every other.
    const PackedAddress passed_on = network.address_of(c.process_of(c.neighbour(step)));
    PackedAddress next{};
    co_await send_and_receive(c, passed_on, next, -window, Subtag::auxiliary);
    network.add_address(next);
    start_connect(c, step + window);
  }
}

}  // namespace rondo::comm
