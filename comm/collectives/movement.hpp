#pragma once

#include "comm/collectives/collective.hpp"
#include "comm/collectives/parts.hpp"

// These collectives move data without computing. Each uses the `CollectiveBuffer` if there is one and the data suits
// it. Those that use messages instead still begin with a round on it, so that ranks in different calls always meet.

namespace rondo::comm {

/// Sends to the rank `distance` places on, and receives from the rank as far the other way.
Task send_and_receive(Collective& c, ConstBytes outgoing, Bytes incoming, int distance, Subtag subtag = Subtag::main);

Task barrier(Collective& c);
/// Runs a barrier by messages alone, whose strides stop growing at `reach`.
Task dissemination_barrier(Collective& c, int reach);
Task broadcast(Collective& c, Bytes data, int root);
/// Broadcasts by messages alone.
Task broadcast_down_tree(Collective& c, Bytes data, int root, Subtag subtag);
Task allgather(Collective& c, ConstBytes mine, Bytes all);
Task alltoall(Collective& c, ConstBytes outgoing, Bytes incoming);

/// Sends each rank its outgoing part and fills its incoming one: every gather, scatter and all-to-all is one of these.
/// Only a bounded number of transfers is under way at a time, however many ranks there are.
Task exchange(Collective& c, Outgoing outgoing, Incoming incoming);

/// Returns the place for a parcel of so many bytes from a rank. It must stay put when more room is made.
using MakeRoom = std::function<ReceiveView(int from, std::size_t bytes)>;

/// Delivers parcels to ranks that do not know who sends to them, by the NBX algorithm of Hoefler, Siebert and
/// Lumsdaine: a rank enters a barrier once all its parcels have been matched, and accepts others' until that ends.
Task sparse_exchange(Collective& c, std::span<const detail::ParcelView> outgoing, const MakeRoom& make_room);

}  // namespace rondo::comm
