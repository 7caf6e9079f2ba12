#pragma once

#include <functional>
#include <vector>

#include "app_api/mpi/objects/comm.hpp"
#include "app_api/mpi/objects/message_buffer.hpp"

namespace rondo::mpi {

/// Gives the part of a program's buffer that goes to, or comes from, a peer.
using PeerBuffers = std::function<MessageBuffer(int peer)>;

PeerBuffers equal_shares(const void* buffer, int count, MPI_Datatype type);
PeerBuffers listed_shares(const void* buffer, const int* counts, const int* offsets, MPI_Datatype type);
/// The offsets are in bytes.
PeerBuffers typed_shares(const void* buffer, const int* counts, const int* offsets, const MPI_Datatype* types);
/// The whole buffer for each peer, or for just the one that is given.
PeerBuffers whole_share(const void* buffer, int count, MPI_Datatype type, std::optional<int> peer = std::nullopt);

/// All the shares of a buffer, in the form that Rondo's `v` collectives take on `comm.all`.
class BlockedBuffer {
 public:
  /// No shares, and no blocks.
  BlockedBuffer() = default;
  BlockedBuffer(const Comm& comm, const PeerBuffers& shares);

  const MessageBuffer& share(int peer) const { return shares_[peer]; }
  std::span<const Block> blocks() const { return blocks_; }
  /// From the lowest share to the highest. What lies between them is never touched.
  comm::Bytes bytes() const { return bytes_; }

  comm::ConstBytes pack() const;
  void unpack() const;

 private:
  std::vector<MessageBuffer> shares_;
  std::vector<Block> blocks_;
  comm::Bytes bytes_;
};

/// Sends each peer its share, and receives one from each. Data moves between two groups only in this way.
class AllToAll {
 public:
  AllToAll(const Comm& comm, const PeerBuffers& outgoing, const PeerBuffers& incoming)
      : ranks_(comm.all), out_(comm, outgoing), in_(comm, incoming) {}

  void run(Caller caller) const;
  /// This object must outlive the request, and `conclude` must follow it.
  Request start(Caller caller) const;
  void conclude() const { in_.unpack(); }

 private:
  Communicator ranks_;
  BlockedBuffer out_;
  BlockedBuffer in_;
};

/// Between two groups, from the root to the other group, and the other way.
AllToAll scatter_across(const Comm& comm, const PeerBuffers& all, void* mine, int count, MPI_Datatype type, int root);
AllToAll gather_across(const Comm& comm, const void* mine, int count, MPI_Datatype type, const PeerBuffers& all,
                       int root);

}  // namespace rondo::mpi
