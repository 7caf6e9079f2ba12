#include "comm/collectives/reductions.hpp"

#include <algorithm>
#include <bit>
#include <vector>

#include "comm/collectives/movement.hpp"

namespace rondo::comm {
namespace {

/// Up to this many bytes from all ranks together, a second round costs more than every rank doing all the arithmetic.
constexpr std::size_t redundant_bytes = 8 << 10;
/// From this length, a slice takes longer to cross a network than a message of its own takes to start.
constexpr std::size_t worthwhile_slice_bytes = 64 << 10;

/// Evaluates the tree over contributions that all lie in this process's memory, at `source(rank)`. `out` must not be
/// one of them.
void fold(Collective& c, Reduction combine, Bytes out, const auto& source) {
  const std::size_t bytes = out.size();
  const auto subtree = [&](const auto& self, int first, int count, std::byte* result,
                           std::byte* scratch) -> const std::byte* {
    if (count == 1) return source(first);
    const int half = std::bit_floor<unsigned>(count - 1);
    const std::byte* left = self(self, first, half, result, scratch);
    const std::byte* right =
        count - half == 1 ? source(first + half) : self(self, first + half, count - half, scratch, scratch + bytes);
    combine(left, right, result, bytes);
    return result;
  };
  // Each right branch holds at most half the ranks, and a leaf needs no room.
  const Pool::Bytes scratch = pool_of(c).bytes(bytes * std::bit_width<unsigned>(c.size() / 4));
  move_bytes({subtree(subtree, 0, c.size(), out.data(), scratch.get()), bytes}, out.data());
}

/// The bytes of a piece that one rank reduces.
struct Slice {
  std::size_t offset;
  std::size_t bytes;

  Slice(std::size_t piece_bytes, std::size_t element_size, int rank, int ranks)
      : offset(piece_bytes / element_size * rank / ranks * element_size),
        bytes(piece_bytes / element_size * (rank + 1) / ranks * element_size - offset) {}
};

/// Piece by piece, the ranks publish their contributions, each reduces its slice, and they publish the results.
Task reduce_in_slices(Collective& c, SendView in, Bytes out, bool wants_result, Reduction combine) {
  const CollectiveBuffer& shared_buffer = *c.shared_buffer();
  const std::size_t longest = CollectiveBuffer::capacity / in.element_size * in.element_size;
  for (std::size_t offset = 0; offset < in.bytes.size(); offset += longest) {
    const ConstBytes piece = in.bytes.subspan(offset, std::min(longest, in.bytes.size() - offset));
    const Slice mine(piece.size(), in.element_size, c.rank(), c.size());

    std::byte* next_data = shared_buffer.next_data(piece.size());
    move_bytes(piece.first(mine.offset), next_data);
    move_bytes(piece.subspan(mine.offset + mine.bytes), next_data + mine.offset + mine.bytes);
    co_await c.round();

    const auto contribution = [&](int rank) {
      return (rank == c.rank() ? piece.data() : shared_buffer.data_of(rank, piece.size())) + mine.offset;
    };
    fold(c, combine, {shared_buffer.next_data(mine.bytes), mine.bytes}, contribution);
    co_await c.round();

    for (int rank = 0; wants_result && rank < c.size(); ++rank) {
      const Slice theirs(piece.size(), in.element_size, rank, c.size());
      move_bytes({shared_buffer.data_of(rank, theirs.bytes), theirs.bytes}, out.data() + offset + theirs.offset);
    }
  }
}

/// Each subtree is evaluated by its first rank, so the result ends on rank 0, which passes it on.
Task reduce_up_tree(Collective& c, ConstBytes in, Bytes out, std::optional<int> root, Reduction combine) {
  if (c.shared_buffer() != nullptr) co_await c.round();
  const Pool::Bytes storage = pool_of(c).bytes(2 * in.size());
  const Bytes left(storage.get(), in.size());
  const Bytes right(storage.get() + in.size(), in.size());
  move_bytes(in, left.data());

  for (int distance = 1; (c.rank() & distance) == 0 && c.rank() + distance < c.size(); distance *= 2) {
    const Transfer incoming = c.receive(right, c.rank() + distance);
    co_await c.finish(incoming);
    combine(left.data(), right.data(), left.data(), in.size());
  }

  const int destination = root.value_or(0);
  const int parent = c.rank() == 0 ? destination : c.rank() & (c.rank() - 1);
  if (parent == c.rank()) {
    move_bytes(left, out.data());
  } else {
    const Transfer outgoing = c.send(left, parent);
    co_await c.finish(outgoing);
    const Transfer incoming = c.rank() == destination ? c.receive(out, 0) : nullptr;
    co_await c.finish(incoming);
  }
  if (!root) co_await broadcast_down_tree(c, out, 0, Subtag::main);
}

/// The rank count must be a power of two. Every rank of a subtree evaluates it, so no result has to travel back down.
Task allreduce_by_doubling(Collective& c, ConstBytes in, Bytes out, Reduction combine) {
  const Pool::Bytes theirs = pool_of(c).bytes(in.size());
  move_bytes(in, out.data());
  for (int distance = 1; distance < c.size(); distance *= 2) {
    const int partner = c.rank() ^ distance;
    const Transfer incoming = c.receive({theirs.get(), in.size()}, partner);
    const Transfer outgoing = c.send(out, partner);
    co_await c.finish(incoming);
    co_await c.finish(outgoing);
    const bool is_left = c.rank() < partner;
    combine(is_left ? out.data() : theirs.get(), is_left ? theirs.get() : out.data(), out.data(), in.size());
  }
}

/// Each rank reduces one slice, so that none sends or receives more than twice the buffer.
Task allreduce_by_scattering(Collective& c, SendView in, Bytes out, Reduction combine) {
  std::vector<Block> slices(c.size());
  for (int rank = 0; rank < c.size(); ++rank) {
    const Slice slice(in.bytes.size(), in.element_size, rank, c.size());
    slices[rank] = {.offset = slice.offset, .count = slice.bytes};
  }
  const Incoming results = Incoming::in_blocks(out, slices);
  const Bytes mine = *results[c.rank()];
  co_await reduce_scatter(c, Outgoing::in_blocks(in.bytes, slices), mine, combine);
  co_await exchange(c, Outgoing::whole_for_each(mine), results);
}

}  // namespace

Task reduce(Collective& c, SendView in, Bytes out, std::optional<int> root, Reduction combine) {
  const CollectiveBuffer* shared_buffer = c.shared_buffer();
  const std::size_t bytes = in.bytes.size();
  const bool wants_result = !root || root == c.rank();
  if (shared_buffer == nullptr && !root && c.size() > 1 && bytes / c.size() >= worthwhile_slice_bytes) {
    co_await allreduce_by_scattering(c, in, out, combine);
  } else if (shared_buffer == nullptr && !root && std::has_single_bit<unsigned>(c.size())) {
    co_await allreduce_by_doubling(c, in.bytes, out, combine);
  } else if (shared_buffer == nullptr || in.element_size > CollectiveBuffer::capacity) {
    co_await reduce_up_tree(c, in.bytes, out, root, combine);
  } else if (bytes > in.element_size && bytes * c.size() > redundant_bytes) {
    co_await reduce_in_slices(c, in, out, wants_result, combine);
  } else {
    move_bytes(in.bytes, shared_buffer->next_data(bytes));
    co_await c.round();
    if (wants_result) fold(c, combine, out, [&](int rank) { return shared_buffer->data_of(rank, bytes); });
  }
}

Task reduce_scatter(Collective& c, Outgoing in, Bytes mine, Reduction combine) {
  const Pool::Bytes storage = pool_of(c).bytes(mine.size() * c.size());
  const Bytes contributions(storage.get(), mine.size() * c.size());
  co_await exchange(c, in, Incoming::equal(contributions, c.size()));
  fold(c, combine, mine, [&](int rank) { return contributions.data() + rank * mine.size(); });
}

Task scan(Collective& c, ConstBytes in, Bytes out, bool inclusive, Reduction combine) {
  if (c.shared_buffer() != nullptr) co_await c.round();
  const Pool::Bytes storage = pool_of(c).bytes(2 * in.size());
  const Bytes so_far(storage.get(), in.size());
  const Bytes before(storage.get() + in.size(), in.size());
  move_bytes(in, so_far.data());

  const auto shift = [&](int distance, Bytes into) {
    return std::pair(c.rank() >= distance ? c.receive(into, c.rank() - distance) : nullptr,
                     c.rank() + distance < c.size() ? c.send(so_far, c.rank() + distance) : nullptr);
  };
  for (int distance = 1; distance < c.size(); distance *= 2) {
    const auto transfers = shift(distance, before);
    co_await c.finish(transfers.first);
    co_await c.finish(transfers.second);
    if (c.rank() >= distance) combine(before.data(), so_far.data(), so_far.data(), in.size());
  }
  if (inclusive) co_return move_bytes(so_far, out.data());
  const auto transfers = shift(1, out);
  co_await c.finish(transfers.first);
  co_await c.finish(transfers.second);
}

}  // namespace rondo::comm
