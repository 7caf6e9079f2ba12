#pragma once

#include "comm/collectives/partials.hpp"

namespace rondo::comm {

/// Gives each rank the same bits as a reduction among only the ranks before it, and itself if `inclusive`, would.
/// `out` may be `in`.
Task scan(Collective& c, SendView in, Bytes out, bool inclusive, Reduction combine);

}  // namespace rondo::comm
