#pragma once

#include <functional>

#include <rondo/buffer.hpp>

#include "comm/collectives/collective.hpp"

namespace rondo::comm {

/// Returns the place for a parcel of so many bytes from a rank. It must stay put when more room is made.
using MakeRoom = std::function<ReceiveView(int from, std::size_t bytes)>;

/// Delivers parcels to ranks that do not know who sends to them, at a cost that follows the number of parcels.
///
/// This is the NBX algorithm of Hoefler, Siebert and Lumsdaine: a rank enters a barrier once all its parcels have been
/// matched, and accepts others' until the barrier ends.
Task sparse_exchange(Collective& c, std::span<const detail::ParcelView> outgoing, const MakeRoom& make_room);

}  // namespace rondo::comm
