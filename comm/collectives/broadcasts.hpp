#pragma once

#include "comm/collectives/shares.hpp"

// The collectives after which every rank holds the same data.

namespace rondo::comm {

Task barrier(Collective& c);
Task broadcast(Collective& c, Bytes data, int root);
/// `mine` has the length of this rank's part of `all`, and may be that part.
Task allgather(Collective& c, ConstBytes mine, Incoming all);

/// Each leader has its host's share of `whole`, and gets the rest, with the fewest bytes and in logarithmic steps.
Task allgather_by_doubling(Collective& c, Bytes whole, const Shares& shares);

}  // namespace rondo::comm
