#pragma once

#include <functional>

#include "comm/collectives/collective.hpp"

namespace rondo::comm {

/// Connects every pair of ranks: in step k, each connects to the one k places round the ring.
///
/// The ranks that connect to one target take turns. A rank starts step k when the rank `window` places on has finished
/// its step k - `window`, which had the same target. So no more than `window` connects are ever in flight to a rank,
/// however long it stalls. The turns and the barriers use only connections that the ring has already made.
Task connect_ring(Collective& c, RingPacing pacing, const std::function<void(int step, int steps)>& progress);

}  // namespace rondo::comm
