#include "comm/collectives/on_host.hpp"

namespace rondo::comm {

Task broadcast_on_host(Collective& c, Bytes data, std::size_t bytes, int from) {
  const CollectiveBuffer* buffer = c.shared_buffer();
  if (buffer == nullptr) co_return;
  const bool is_source = c.hierarchy().local_rank() == from;
  // A leader comes late to each round while it serves the network too, so then the rounds are fewer and longer.
  const int slots = c.hierarchy().hosts() == 1 ? 1 : std::min(c.hierarchy().local_size(), 4);
  const std::size_t longest = slots * CollectiveBuffer::capacity;
  std::size_t offset = 0;
  do {
    const Bytes piece = piece_from(data, offset, longest);
    const bool is_wide = piece.size() > CollectiveBuffer::capacity;
    if (is_source) move_bytes(piece, is_wide ? buffer->next_data_of_all() : buffer->next_data(piece.size()));
    co_await c.round();
    if (!is_source) move_bytes({buffer->data_of(is_wide ? 0 : from, piece.size()), piece.size()}, piece.data());
    offset += longest;
  } while (offset < bytes);
}

Task alltoall_on_host(Collective& c, ConstBytes outgoing, Bytes incoming) {
  const CollectiveBuffer& buffer = *c.shared_buffer();
  const std::size_t each = outgoing.size() / c.size();
  move_bytes(outgoing.subspan(c.rank() * each, each), incoming.data() + c.rank() * each);
  // In each round, a rank publishes its parts for as many of the next ranks round the ring as there is room for.
  const auto room = static_cast<int>(CollectiveBuffer::capacity / std::max<std::size_t>(each, 1));
  int distance = 1;
  do {
    const int parts = std::min(room, c.size() - distance);
    for (int i = 0; i < parts; ++i) {
      move_bytes(outgoing.subspan(c.neighbour(distance + i) * each, each), buffer.next_data(parts * each) + i * each);
    }
    co_await c.round();
    for (int i = 0; i < parts; ++i) {
      const int from = c.neighbour(-distance - i);
      move_bytes({buffer.data_of(from, parts * each) + i * each, each}, incoming.data() + from * each);
    }
    distance += parts;
  } while (distance < c.size());
}

}  // namespace rondo::comm
