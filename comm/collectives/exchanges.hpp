#pragma once

#include <rondo/communicator.hpp>

#include "comm/collectives/collective.hpp"
#include "comm/collectives/parts.hpp"

// The collectives in which each part of the data has one sender and one receiver.

namespace rondo::comm {

/// Says who has parts for whom: in a gather all ranks for one, in a scatter one for all, and otherwise all for all.
struct Pattern {
  std::optional<int> only_sender = std::nullopt;
  std::optional<int> only_receiver = std::nullopt;
  /// The length of every part, if all ranks know that to be the same.
  std::optional<std::size_t> each = std::nullopt;
};

/// Gives each rank its parts. Between hosts, the short ones travel together from leader to leader, in logarithmic
/// steps. Any other part is a message from its sender to its receiver.
Task deliver(Collective& c, Outgoing outgoing, Incoming incoming, Pattern pattern);
/// Returns the length of the longest part of an all-to-all that goes by way of the leaders, or 0 if none does.
std::size_t longest_routed_part(const RankHosts& map);
Task alltoall(Collective& c, ConstBytes outgoing, Bytes incoming);

/// The parts are numbered as the neighbours are. It waits for no other rank.
Task neighbour_exchange(Collective& c, Neighbours neighbours, Outgoing outgoing, Incoming incoming);

/// Returns the place for a parcel of so many bytes from a rank. It must stay put when more room is made.
using MakeRoom = std::function<ReceiveView(int from, std::size_t bytes)>;

/// Delivers parcels to ranks that do not know who sends to them, by the NBX algorithm of Hoefler, Siebert and
/// Lumsdaine: a rank enters a barrier once all its parcels have been matched, and accepts others' until that ends.
Task sparse_exchange(Collective& c, std::span<const detail::ParcelView> outgoing, const MakeRoom& make_room);

}  // namespace rondo::comm
