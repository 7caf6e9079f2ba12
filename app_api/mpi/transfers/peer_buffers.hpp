#pragma once

#include <functional>
#include <vector>

#include "app_api/mpi/objects/comm.hpp"
#include "app_api/mpi/objects/request_state.hpp"

namespace rondo::mpi {

/// Gives the part of a program's buffer that goes to, or comes from, a peer.
using PeerBuffers = std::function<MessageBuffer(int peer)>;

PeerBuffers equal_parts(const void* buffer, int count, MPI_Datatype type);
PeerBuffers listed_parts(const void* buffer, const int* counts, const int* offsets, MPI_Datatype type);
/// The offsets are in bytes.
PeerBuffers typed_parts(const void* buffer, const int* counts, const int* offsets, const MPI_Datatype* types);
PeerBuffers typed_parts(const void* buffer, const int* counts, const MPI_Aint* offsets, const MPI_Datatype* types);
/// Gives the whole buffer to each peer, or to just the one that is named.
PeerBuffers whole_buffer(const void* buffer, int count, MPI_Datatype type, std::optional<int> peer = std::nullopt);

/// The parts of a buffer for all peers, in the form that Rondo's `v` collectives take on `comm.all`.
class BlockedBuffer {
 public:
  /// Makes a buffer with no parts, and no blocks.
  BlockedBuffer() = default;
  BlockedBuffer(const Comm& comm, const PeerBuffers& parts)
      : BlockedBuffer(parts, comm.peers, comm.first_peer, comm.all.size()) {}
  /// There are so many `peers`, whose blocks start at `first` among so many `blocks`.
  BlockedBuffer(const PeerBuffers& parts, int peers, int first, int blocks);

  const MessageBuffer& part(int peer) const { return parts_[peer]; }
  std::span<const Block> blocks() const { return blocks_; }
  /// The bytes run from the lowest part to the highest. What lies between the parts is never touched.
  comm::Bytes bytes() const { return bytes_; }

  comm::ConstBytes pack() const;
  void unpack() const;

 private:
  std::vector<MessageBuffer> parts_;
  std::vector<Block> blocks_;
  comm::Bytes bytes_;
};

/// Sends each peer its part, and receives one from each. Data moves between two groups only in this way.
class AllToAll {
 public:
  AllToAll(const Comm& comm, const PeerBuffers& outgoing, const PeerBuffers& incoming)
      : ranks_(comm.all), out_(comm, outgoing), in_(comm, incoming) {}

  /// This object must outlive the request, and `finish` must follow it.
  Request start(Caller caller) const;
  void finish() const { in_.unpack(); }

 private:
  Communicator ranks_;
  BlockedBuffer out_;
  BlockedBuffer in_;
};

/// Starts an all-to-all, and keeps its buffers.
RequestState start_all_to_all(MPI_Comm comm, AllToAll exchange, Caller caller);

/// These move data between two groups: from the root to the other group, and the other way.
AllToAll scatter_across(const Comm& comm, const PeerBuffers& all, const void* mine, int count, MPI_Datatype type,
                        int root);
AllToAll gather_across(const Comm& comm, const void* mine, int count, MPI_Datatype type, const PeerBuffers& all,
                       int root);

}  // namespace rondo::mpi
