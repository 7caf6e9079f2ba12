#include "comm/collectives/movement.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>

namespace rondo::comm {
namespace {

constexpr int exchange_window = 32;
/// A longer part of an all-to-all is worth a message, which copies it only once.
constexpr std::size_t longest_buffered_part = 32 << 10;

/// Returns the next piece of `data` that fits in a `CollectiveBuffer`.
template <class Byte>
std::span<Byte> piece_from(std::span<Byte> data, std::size_t offset) {
  return data.subspan(offset, std::min(CollectiveBuffer::capacity, data.size() - offset));
}

void keep_own_part(const Collective& c, std::optional<ConstBytes> outgoing, std::optional<Bytes> incoming) {
  if (!outgoing || !incoming) return;
  if (outgoing->size() != incoming->size()) {
    throw Error(fmt::format("size mismatch in {} at {}: rank {} expects {} bytes from itself, but sends {}",
                            c.signature().describe(), describe_call_site(c.caller()), c.rank(), incoming->size(),
                            outgoing->size()));
  }
  move_bytes(*outgoing, incoming->data());
}

/// Bruck's algorithm: each step doubles the run of ranks, starting with its own, whose data a rank holds.
Task allgather_by_doubling(Collective& c, ConstBytes mine, Bytes all) {
  const std::size_t each = mine.size();
  move_bytes(mine, all.data());
  for (int held = 1; held < c.size(); held *= 2) {
    const std::size_t bytes = std::min(held, c.size() - held) * each;
    co_await send_and_receive(c, all.first(bytes), all.subspan(held * each, bytes), -held);
  }
  std::ranges::rotate(all, all.end() - c.rank() * each);
}

}  // namespace

Task send_and_receive(Collective& c, ConstBytes outgoing, Bytes incoming, int distance, Subtag subtag) {
  const Transfer receive = c.receive(incoming, c.neighbour(-distance), subtag);
  const Transfer send = c.send(outgoing, c.neighbour(distance), subtag);
  co_await c.finish(receive);
  co_await c.finish(send);
}

Task barrier(Collective& c) {
  if (c.shared_buffer() != nullptr) co_return co_await c.round();
  co_await dissemination_barrier(c, c.size());
}

Task dissemination_barrier(Collective& c, int reach) {
  for (int heard_from = 1; heard_from < c.size(); heard_from += std::min(heard_from, reach)) {
    co_await send_and_receive(c, {}, {}, std::min(heard_from, reach));
  }
}

Task broadcast(Collective& c, Bytes data, int root) {
  const CollectiveBuffer* shared_buffer = c.shared_buffer();
  if (shared_buffer == nullptr) co_return co_await broadcast_down_tree(c, data, root, Subtag::main);
  std::size_t offset = 0;
  do {
    const Bytes piece = piece_from(data, offset);
    if (c.rank() == root) move_bytes(piece, shared_buffer->next_data(piece.size()));
    co_await c.round();
    if (c.rank() != root) move_bytes({shared_buffer->data_of(root, piece.size()), piece.size()}, piece.data());
    offset += piece.size();
  } while (offset < data.size());
}

Task broadcast_down_tree(Collective& c, Bytes data, int root, Subtag subtag) {
  // Counted from the root, a rank's parent is the rank with its lowest bit cleared.
  const int place = (c.rank() - root + c.size()) % c.size();
  const int reach = place == 0 ? std::bit_ceil<unsigned>(c.size()) : place & -place;
  if (place != 0) {
    const Transfer incoming = c.receive(data, c.neighbour(-reach), subtag);
    co_await c.finish(incoming);
  }
  for (int distance = reach / 2; distance > 0; distance /= 2) {
    if (place + distance >= c.size()) continue;
    const Transfer outgoing = c.send(data, c.neighbour(distance), subtag);
    co_await c.finish(outgoing);
  }
}

Task allgather(Collective& c, ConstBytes mine, Bytes all) {
  const CollectiveBuffer* shared_buffer = c.shared_buffer();
  if (shared_buffer == nullptr) co_return co_await allgather_by_doubling(c, mine, all);
  std::size_t offset = 0;
  do {
    const ConstBytes piece = piece_from(mine, offset);
    move_bytes(piece, shared_buffer->next_data(piece.size()));
    co_await c.round();
    for (int rank = 0; rank < c.size(); ++rank) {
      move_bytes({shared_buffer->data_of(rank, piece.size()), piece.size()}, all.data() + rank * mine.size() + offset);
    }
    offset += piece.size();
  } while (offset < mine.size());
}

Task alltoall(Collective& c, ConstBytes outgoing, Bytes incoming) {
  const CollectiveBuffer* shared_buffer = c.shared_buffer();
  const std::size_t each = outgoing.size() / c.size();
  if (shared_buffer == nullptr || each > longest_buffered_part) {
    co_return co_await exchange(c, Outgoing::equal(outgoing, c.size()), Incoming::equal(incoming, c.size()));
  }
  move_bytes(outgoing.subspan(c.rank() * each, each), incoming.data() + c.rank() * each);
  // In each round, a rank publishes its parts for as many of the next ranks round the ring as there is room for.
  const auto room = static_cast<int>(CollectiveBuffer::capacity / std::max<std::size_t>(each, 1));
  int distance = 1;
  do {
    const int parts = std::min(room, c.size() - distance);
    for (int i = 0; i < parts; ++i) {
      move_bytes(outgoing.subspan(c.neighbour(distance + i) * each, each),
                 shared_buffer->next_data(parts * each) + i * each);
    }
    co_await c.round();
    for (int i = 0; i < parts; ++i) {
      const int from = c.neighbour(-distance - i);
      move_bytes({shared_buffer->data_of(from, parts * each) + i * each, each}, incoming.data() + from * each);
    }
    distance += parts;
  } while (distance < c.size());
}

Task exchange(Collective& c, Outgoing outgoing, Incoming incoming) {
  if (c.shared_buffer() != nullptr) co_await c.round();
  keep_own_part(c, outgoing[c.rank()], incoming[c.rank()]);

  // Every rank works through the distances in the same order, so the oldest transfer in any window can complete.
  struct Pair {
    Transfer receive;
    Transfer send;
  };
  std::array<Pair, exchange_window> window;
  const int width = std::min(exchange_window, c.size());
  for (int distance = 1; distance < c.size() + width; ++distance) {
    Pair& pair = window[distance % width];
    co_await c.finish(pair.receive);
    co_await c.finish(pair.send);
    if (distance >= c.size()) continue;
    const int from = c.neighbour(-distance);
    const int to = c.neighbour(distance);
    if (const auto part = incoming[from]) pair.receive = c.receive(*part, from);
    if (const auto part = outgoing[to]) pair.send = c.send(*part, to);
  }
}

Task sparse_exchange(Collective& c, std::span<const detail::ParcelView> outgoing, const MakeRoom& make_room) {
  if (c.shared_buffer() != nullptr) co_await c.round();

  std::vector<Transfer> sends;
  sends.reserve(outgoing.size());
  for (const detail::ParcelView& parcel : outgoing) {
    sends.push_back(c.send(parcel.data.bytes, parcel.rank, Subtag::auxiliary, SendMode::synchronous));
  }

  std::vector<Transfer> receives;
  c.while_suspended([&] {
    const std::optional<Status> parcel = c.probe(Subtag::auxiliary);
    if (parcel)
      receives.push_back(c.receive(make_room(parcel->source, parcel->bytes).bytes, parcel->source, Subtag::auxiliary));
    return parcel.has_value();
  });
  for (const Transfer& send : sends) co_await c.finish(send);
  co_await barrier(c);
  c.while_suspended(nullptr);
  for (const Transfer& receive : receives) co_await c.finish(receive);
}

}  // namespace rondo::comm
