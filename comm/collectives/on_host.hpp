#pragma once

#include <algorithm>

#include "comm/collectives/collective.hpp"

// The steps by which the ranks of one host move data through their `CollectiveBuffer`. Each takes at least one round.

namespace rondo::comm {

/// Returns the piece of `data` from `offset` on, which is empty past the end.
template <class Byte>
std::span<Byte> piece_from(std::span<Byte> data, std::size_t offset, std::size_t longest = CollectiveBuffer::capacity) {
  const std::span<Byte> rest = data.subspan(std::min(offset, data.size()));
  return rest.first(std::min(longest, rest.size()));
}

/// Copies so many bytes from the local rank `from` to the others. One whose `data` is empty does not want them.
Task broadcast_on_host(Collective& c, Bytes data, std::size_t bytes, int from = 0);

/// Each rank gives `mine`. One that `wants` them gets the data of each local rank in `part_of(local_rank)`, of which
/// the others use only the length.
template <class PartOf>
Task gather_on_host(Collective& c, ConstBytes mine, const PartOf& part_of, bool wants) {
  const CollectiveBuffer* buffer = c.shared_buffer();
  if (buffer == nullptr) co_return move_bytes(mine, part_of(0).data());
  const int ranks = c.hierarchy().local_size();
  std::size_t offset = 0;
  for (bool has_more = true; has_more; offset += CollectiveBuffer::capacity) {
    const ConstBytes piece = piece_from(mine, offset);
    move_bytes(piece, buffer->next_data(piece.size()));
    co_await c.round();
    has_more = false;
    for (int local = 0; local < ranks; ++local) {
      const Bytes part = part_of(local);
      const Bytes theirs = piece_from(part, offset);
      if (wants) move_bytes({buffer->data_of(local, theirs.size()), theirs.size()}, theirs.data());
      has_more = has_more || offset + theirs.size() < part.size();
    }
  }
}

/// For a communicator that lies on one host, and parts that fit the buffer.
Task alltoall_on_host(Collective& c, ConstBytes outgoing, Bytes incoming);

}  // namespace rondo::comm
