#include "app_api/mpi/transfers/peer_buffers.hpp"

#include <algorithm>

#include "app_api/mpi/objects/session.hpp"
#include "comm/api/internals.hpp"

namespace rondo::mpi {
namespace {

/// The items that lie so many `unit`s of bytes into the buffer. The unit is the datatype's extent unless it is given.
MessageBuffer items_at(const void* buffer, MPI_Aint first, int count, MPI_Datatype type,
                       std::optional<MPI_Aint> unit = std::nullopt) {
  if (count == 0) return {};
  const Layout& layout = *get(type).layout;
  require_buffer(buffer, count, layout);
  // MPI_IN_PLACE stays as it is, so that `MessageBuffer` refuses it.
  const MPI_Aint offset = buffer == MPI_IN_PLACE ? 0 : first * unit.value_or(layout.extent());
  return {pointer_to(address_of(buffer) + offset), count, type};
}

/// Only the ranks that use the arrays of a collective must give them, so they are checked as they are read.
template <class T>
T entry_for(int peer, const T* array, const char* name) {
  require_pointer(array, name);
  return array[peer];
}

MessageBuffer no_share(int /*peer*/) { return {}; }

}  // namespace

PeerBuffers equal_shares(const void* buffer, int count, MPI_Datatype type) {
  return [=](int peer) { return items_at(buffer, MPI_Aint{peer} * count, count, type); };
}

PeerBuffers listed_shares(const void* buffer, const int* counts, const int* offsets, MPI_Datatype type) {
  return [=](int peer) {
    return items_at(buffer, entry_for(peer, offsets, "of displacements"), entry_for(peer, counts, "of counts"), type);
  };
}

PeerBuffers typed_shares(const void* buffer, const int* counts, const int* offsets, const MPI_Datatype* types) {
  return [=](int peer) {
    return items_at(buffer, entry_for(peer, offsets, "of displacements"), entry_for(peer, counts, "of counts"),
                    entry_for(peer, types, "of datatypes"), 1);
  };
}

PeerBuffers whole_share(const void* buffer, int count, MPI_Datatype type, std::optional<int> peer) {
  return
      [=](int other) { return other == peer.value_or(other) ? MessageBuffer(buffer, count, type) : MessageBuffer(); };
}

BlockedBuffer::BlockedBuffer(const Comm& comm, const PeerBuffers& shares) : blocks_(comm.all.size()) {
  MPI_Aint lowest = std::numeric_limits<MPI_Aint>::max();
  MPI_Aint highest = 0;
  shares_.reserve(comm.peers);
  for (int peer = 0; peer < comm.peers; ++peer) {
    const comm::Bytes share = shares_.emplace_back(shares(peer)).view().bytes;
    if (share.empty()) continue;
    lowest = std::min(lowest, address_of(share.data()));
    highest = std::max(highest, address_of(share.data() + share.size()));
  }
  if (highest == 0) return;
  bytes_ = {pointer_to(lowest), pointer_to(highest)};
  for (int peer = 0; peer < comm.peers; ++peer) {
    const comm::Bytes share = shares_[peer].view().bytes;
    if (share.empty()) continue;
    blocks_[comm.first_peer + peer] = {static_cast<std::size_t>(address_of(share.data()) - lowest), share.size()};
  }
}

comm::ConstBytes BlockedBuffer::pack() const {
  for (const MessageBuffer& share : shares_) share.pack();
  return bytes_;
}

void BlockedBuffer::unpack() const {
  for (const MessageBuffer& share : shares_) share.unpack();
}

void AllToAll::run(Caller caller) const {
  ranks_.alltoallv(out_.pack(), out_.blocks(), in_.bytes(), in_.blocks(), caller);
  conclude();
}

Request AllToAll::start(Caller caller) const {
  return comm::Internals::start_alltoallv(ranks_, out_.pack(), out_.blocks(), in_.bytes(), in_.blocks(), caller);
}

AllToAll scatter_across(const Comm& comm, const PeerBuffers& all, void* mine, int count, MPI_Datatype type, int root) {
  if (root == MPI_ROOT) return {comm, all, no_share};
  if (root == MPI_PROC_NULL) return {comm, no_share, no_share};
  comm.locate_root(root);
  return {comm, no_share, whole_share(mine, count, type, root)};
}

AllToAll gather_across(const Comm& comm, const void* mine, int count, MPI_Datatype type, const PeerBuffers& all,
                       int root) {
  if (root == MPI_ROOT) return {comm, no_share, all};
  if (root == MPI_PROC_NULL) return {comm, no_share, no_share};
  comm.locate_root(root);
  return {comm, whole_share(mine, count, type, root), no_share};
}

}  // namespace rondo::mpi
