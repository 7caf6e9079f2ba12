#include "comm/collectives/preconnect.hpp"

#include <algorithm>

namespace rondo::comm {
namespace {

/// Pairs on one node need no connection.
bool has_path(const Collective& c, int distance) {
  Router& router = c.engine().router();
  const ProcessId peer = c.process_of(c.neighbour(distance));
  return router.is_local(peer) || router.network().is_connected(peer);
}

auto path_to(Collective& c, int distance) {
  return c.until([&c, distance] { return has_path(c, distance); }, [] {});
}

void start_connect(const Collective& c, int distance) {
  // Half way round the ring, the two ranks would start_connect each other.
  if (has_path(c, distance) || (2 * distance == c.size() && c.rank() >= distance)) return;
  c.engine().router().network().connect(c.process_of(c.neighbour(distance)));
}

/// Signals the rank `distance` places on, and waits for the rank as far the other way.
Task pass_signal(Collective& c, int distance, Subtag subtag) {
  const Transfer incoming = c.receive({}, c.neighbour(-distance), subtag);
  const Transfer outgoing = c.send({}, c.neighbour(distance), subtag);
  co_await c.finish(incoming);
  co_await c.finish(outgoing);
}

/// A dissemination barrier whose strides stop growing at `reach`.
Task barrier_within(Collective& c, int reach) {
  for (int heard_from = 1; heard_from < c.size(); heard_from += std::min(heard_from, reach)) {
    co_await pass_signal(c, std::min(heard_from, reach), Subtag::main);
  }
}

}  // namespace

Task connect_ring(Collective& c, RingPacing pacing, const std::function<void(int, int)>& progress) {
  const int steps = c.size() / 2;
  const int window = std::min(pacing.window, steps);
  for (int step = 1; step <= window; ++step) start_connect(c, step);

  for (int step = 1; step <= steps; ++step) {
    co_await path_to(c, step);
    if (step % pacing.steps_between_barriers == 0 || step == steps) co_await barrier_within(c, step);
    progress(step, steps);
    if (step + window > steps) continue;

    co_await path_to(c, -window);
    co_await pass_signal(c, -window, Subtag::auxiliary);
    start_connect(c, step + window);
  }
}

}  // namespace rondo::comm
