#pragma once

#include <optional>

#include <rondo/reduction.hpp>

#include "comm/collectives/collective.hpp"
#include "comm/collectives/parts.hpp"

// Every algorithm here evaluates the same tree, so a result's bits depend on the rank count alone: a run of ranks is
// split after the largest power of two that leaves some over, and the left part is combined with the right.

namespace rondo::comm {

using detail::Reduction;

/// Gives the result to `root` or, without one, to every rank. `out` may be `in`.
Task reduce(Collective& c, SendView in, Bytes out, std::optional<int> root, Reduction combine);
Task reduce_scatter(Collective& c, Outgoing in, Bytes mine, Reduction combine);
/// Each rank's result has a tree of its own, whose shape depends on that rank's number alone.
Task scan(Collective& c, ConstBytes in, Bytes out, bool inclusive, Reduction combine);

}  // namespace rondo::comm
