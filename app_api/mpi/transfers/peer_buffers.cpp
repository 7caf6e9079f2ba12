#include "app_api/mpi/transfers/peer_buffers.hpp"

#include <algorithm>

#include "app_api/mpi/objects/collective_call.hpp"

namespace rondo::mpi {
namespace {

/// Returns the items that lie so many `unit`s of bytes into the buffer. The default unit is the datatype's extent.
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

template <class Offset>
PeerBuffers parts_at_bytes(const void* buffer, const int* counts, const Offset* offsets, const MPI_Datatype* types) {
  return [=](int peer) {
    return items_at(buffer, entry_for(peer, offsets, "of displacements"), entry_for(peer, counts, "of counts"),
                    entry_for(peer, types, "of datatypes"), 1);
  };
}

MessageBuffer no_part(int /*peer*/) { return {}; }

}  // namespace

PeerBuffers equal_parts(const void* buffer, int count, MPI_Datatype type) {
  return [=](int peer) { return items_at(buffer, MPI_Aint{peer} * count, count, type); };
}

PeerBuffers listed_parts(const void* buffer, const int* counts, const int* offsets, MPI_Datatype type) {
  return [=](int peer) {
    return items_at(buffer, entry_for(peer, offsets, "of displacements"), entry_for(peer, counts, "of counts"), type);
  };
}

PeerBuffers typed_parts(const void* buffer, const int* counts, const int* offsets, const MPI_Datatype* types) {
  return parts_at_bytes(buffer, counts, offsets, types);
}

PeerBuffers typed_parts(const void* buffer, const int* counts, const MPI_Aint* offsets, const MPI_Datatype* types) {
  return parts_at_bytes(buffer, counts, offsets, types);
}

PeerBuffers whole_buffer(const void* buffer, int count, MPI_Datatype type, std::optional<int> peer) {
  return
      [=](int other) { return other == peer.value_or(other) ? MessageBuffer(buffer, count, type) : MessageBuffer(); };
}

BlockedBuffer::BlockedBuffer(const PeerBuffers& parts, int peers, int first, int blocks) : blocks_(blocks) {
  MPI_Aint lowest = std::numeric_limits<MPI_Aint>::max();
  MPI_Aint highest = 0;
  parts_.reserve(peers);
  for (int peer = 0; peer < peers; ++peer) {
    const comm::Bytes part = parts_.emplace_back(parts(peer)).view().bytes;
    if (part.empty()) continue;
    lowest = std::min(lowest, address_of(part.data()));
    highest = std::max(highest, address_of(part.data() + part.size()));
  }
  if (highest == 0) return;
  bytes_ = {pointer_to(lowest), pointer_to(highest)};
  for (int peer = 0; peer < peers; ++peer) {
    const comm::Bytes part = parts_[peer].view().bytes;
    if (part.empty()) continue;
    blocks_[first + peer] = {static_cast<std::size_t>(address_of(part.data()) - lowest), part.size()};
  }
}

comm::ConstBytes BlockedBuffer::pack() const {
  for (const MessageBuffer& part : parts_) part.pack();
  return bytes_;
}

void BlockedBuffer::unpack() const {
  for (const MessageBuffer& part : parts_) part.unpack();
}

Request AllToAll::start(Caller caller) const {
  return ranks_.start_alltoallv(out_.pack(), out_.blocks(), in_.bytes(), in_.blocks(), caller);
}

RequestState start_all_to_all(MPI_Comm comm, AllToAll exchange, Caller caller) {
  const auto held = std::make_shared<AllToAll>(std::move(exchange));
  return finishing(comm, held, held->start(caller));
}

AllToAll scatter_across(const Comm& comm, const PeerBuffers& all, const void* mine, int count, MPI_Datatype type,
                        int root) {
  if (root == MPI_ROOT) return {comm, all, no_part};
  if (root == MPI_PROC_NULL) return {comm, no_part, no_part};
  comm.locate_root(root);
  return {comm, no_part, whole_buffer(mine, count, type, root)};
}

AllToAll gather_across(const Comm& comm, const void* mine, int count, MPI_Datatype type, const PeerBuffers& all,
                       int root) {
  if (root == MPI_ROOT) return {comm, no_part, all};
  if (root == MPI_PROC_NULL) return {comm, no_part, no_part};
  comm.locate_root(root);
  return {comm, whole_buffer(mine, count, type, root), no_part};
}

}  // namespace rondo::mpi
