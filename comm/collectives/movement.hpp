#pragma once

#include "comm/collectives/collective.hpp"
#include "comm/collectives/parts.hpp"

// The collectives that move data without computing. Each uses the shared_buffer if there is one and the data suits it.
// Those that use messages instead still begin with a round on the shared_buffer, so that ranks in different calls
// always meet.

namespace rondo::comm {

Task barrier(Collective& c);
Task broadcast(Collective& c, Bytes data, int root);
/// A broadcast in messages alone.
Task broadcast_down_tree(Collective& c, Bytes data, int root, Subtag subtag);
Task allgather(Collective& c, ConstBytes mine, Bytes all);
Task alltoall(Collective& c, ConstBytes outgoing, Bytes incoming);

/// Sends each rank its outgoing part and fills its incoming one: every gather, scatter and all-to-all is one of these.
/// Only a bounded number of transfers is under way at a time, however many ranks there are.
Task exchange(Collective& c, Outgoing outgoing, Incoming incoming);

}  // namespace rondo::comm
