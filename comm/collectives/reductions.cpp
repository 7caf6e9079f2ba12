#include "comm/collectives/reductions.hpp"

#include <algorithm>
#include <ranges>
#include <vector>

#include "comm/collectives/broadcasts.hpp"
#include "comm/collectives/on_host.hpp"

namespace rondo::comm {
namespace {

/// Up to this many bytes from a host's ranks together, a second round costs more than one rank doing all the
/// arithmetic.
constexpr std::size_t redundant_bytes = 8 << 10;
/// A reduction is shared out among the leaders once it has this many bytes, and so many for each of them.
constexpr std::size_t shortest_shared_out = 64 << 10;
constexpr std::size_t shortest_share = 1 << 10;
/// A longer reduction goes in chunks, which bounds a leader's memory.
constexpr std::size_t longest_share = 256 << 10;

/// Evaluates each subtree of this host from the values at `value_of(local_rank)`, and leaves the results end to end.
void fold_local_subtrees(Collective& c, Reduction combine, Bytes out, const auto& value_of) {
  const std::span<const Subtree> subtrees = c.hierarchy().local_subtrees();
  const std::size_t bytes = subtrees.size() == 1 ? out.size() : out.size() / subtrees.size();
  int start = 0;
  for (const Subtree& subtree : subtrees) {
    fold(c, combine, subtree.count, out.first(bytes),
         [&](int first, int count) -> const std::byte* { return count == 1 ? value_of(start + first) : nullptr; });
    out = out.subspan(bytes);
    start += subtree.count;
  }
}

/// In each round, a rank publishes a piece of its contribution, and after it the results for its slice of the last
/// piece.
Task reduce_in_slices(Collective& c, SendView in, Bytes out, Reduction combine) {
  constexpr std::size_t capacity = CollectiveBuffer::capacity;
  const CollectiveBuffer& buffer = *c.shared_buffer();
  const int ranks = c.hierarchy().local_size();
  const int self = c.hierarchy().local_rank();
  const std::size_t subtrees = c.hierarchy().local_subtrees().size();
  const std::size_t room = capacity / in.element_size;
  const std::size_t longest =
      std::max(room / (ranks + subtrees) * ranks, std::min<std::size_t>(ranks, room - subtrees)) * in.element_size;
  for (std::size_t offset = 0; offset < in.bytes.size() + longest; offset += longest) {
    const ConstBytes piece = piece_from(in.bytes, offset, longest);
    const Block mine = slice_of(piece.size(), in.element_size, self, ranks);
    std::byte* next_data = buffer.next_data(capacity);
    move_bytes(piece.first(mine.offset), next_data);
    move_bytes(piece.subspan(mine.offset + mine.count), next_data + mine.offset + mine.count);
    co_await c.round();

    const auto contribution = [&](int rank) {
      return (rank == self ? piece.data() : buffer.data_of(rank, capacity)) + mine.offset;
    };
    fold_local_subtrees(c, combine, {buffer.next_data(capacity) + longest, subtrees * mine.count}, contribution);

    if (offset == 0 || out.empty()) continue;
    const std::size_t last = offset - longest;
    for (int rank = 0; rank < ranks; ++rank) {
      const Block theirs = slice_of(piece_from(in.bytes, last, longest).size(), in.element_size, rank, ranks);
      for (std::size_t i = 0; i < subtrees; ++i) {
        move_bytes({buffer.data_of(rank, capacity) + longest + i * theirs.count, theirs.count},
                   out.data() + i * in.bytes.size() + last + theirs.offset);
      }
    }
  }
}

/// Elements that are too long for the buffer are collected whole by the leader.
Task reduce_at_leader(Collective& c, ConstBytes in, Bytes out, Reduction combine) {
  const Hierarchy& hierarchy = c.hierarchy();
  const std::size_t bytes = in.size();
  const std::size_t stride = hierarchy.is_leader() ? bytes : 0;
  const Scratch values(c, stride * (hierarchy.local_size() - 1) + bytes);
  const auto part = [&](int local) { return values.bytes().subspan(local * stride, bytes); };
  co_await gather_on_host(c, in, part, hierarchy.is_leader());
  const Scratch unwanted(c, out.empty() ? stride : 0);
  const Bytes result = out.empty() ? unwanted.bytes() : out;
  if (hierarchy.is_leader()) fold_local_subtrees(c, combine, result, [&](int local) { return part(local).data(); });
  if (hierarchy.hosts() == 1) co_await broadcast_on_host(c, result, bytes);
}

/// Gives the values of this host's subtrees to each rank whose `out` is not empty. Of several hosts, only the leader
/// may ask for them.
Task reduce_on_host(Collective& c, SendView in, Bytes out, Reduction combine) {
  const CollectiveBuffer& buffer = *c.shared_buffer();
  const std::size_t bytes = in.bytes.size();
  const bool is_short = bytes <= in.element_size || bytes * c.hierarchy().local_size() <= redundant_bytes;
  if (is_short && bytes <= CollectiveBuffer::capacity) {
    move_bytes(in.bytes, buffer.next_data(bytes));
    co_await c.round();
    fold_local_subtrees(c, combine, out, [&](int rank) { return buffer.data_of(rank, bytes); });
  } else if (in.element_size * (c.hierarchy().local_subtrees().size() + 1) <= CollectiveBuffer::capacity) {
    co_await reduce_in_slices(c, in, out, combine);
  } else {
    co_await reduce_at_leader(c, in.bytes, out, combine);
  }
}

/// The values of a host's subtrees, end to end, as its leader has them.
struct HostValues {
  ConstBytes bytes;
  Scratch storage;
};

Task collect_host_values(Collective& c, SendView in, HostValues& values, Reduction combine) {
  const Hierarchy& hierarchy = c.hierarchy();
  values.bytes = in.bytes;
  if (c.shared_buffer() == nullptr) co_return;
  values.storage = Scratch(c, hierarchy.is_leader() ? hierarchy.local_subtrees().size() * in.bytes.size() : 0);
  values.bytes = values.storage.bytes();
  co_await reduce_on_host(c, in, values.storage.bytes(), combine);
}

/// Partial results go up the tree of leaders. The result comes down to all of them, or along the way to `target`.
Task reduce_on_tree(Collective& c, ConstBytes values, Bytes result, std::optional<int> target, Reduction combine) {
  const Hierarchy& hierarchy = c.hierarchy();
  const Hierarchy::Link& parent = hierarchy.parent();
  const auto is_wanted_beyond = [&](const Hierarchy::Link& link) { return !target || link.leads_to(*target); };

  Partials below(c, combine, result.size());
  below.add(hierarchy.local_subtrees(), values.data());
  std::vector<Scratch> heard(hierarchy.children().size());
  for (std::size_t i = 0; i < heard.size(); ++i) {
    co_await receive_new(c, heard[i], hierarchy.children()[i].rank);
    below.add_packed(heard[i]);
  }
  const Scratch packed = below.pack();
  Transfers sends;
  if (!hierarchy.is_top() || is_wanted_beyond(parent)) sends.push_back(c.send(packed.bytes(), parent.rank));
  if (target && parent.leads_to(*target)) co_return co_await finish_all(c, sends);

  if (hierarchy.is_top()) {
    Scratch other_side;
    co_await receive_new(c, other_side, parent.rank);
    Partials all(c, combine, result.size());
    all.add_packed(packed);
    all.add_packed(other_side);
    all.evaluate(c.size(), result);
  } else {
    co_await receive_from(c, result, parent.rank);
  }
  for (const Hierarchy::Link& child : hierarchy.children() | std::views::reverse) {
    if (is_wanted_beyond(child)) sends.push_back(c.send(result, child.rank));
  }
  co_await finish_all(c, sends);
}

/// Each leader gets its share of every host's values, and evaluates the whole tree for that. `mine` may overlap them.
Task reduce_shares(Collective& c, ConstBytes values, const Shares& shares, Bytes mine, Reduction combine) {
  const Hierarchy& hierarchy = c.hierarchy();
  std::vector<std::vector<Subtree>> subtrees(hierarchy.hosts());
  for (int rank = 0; rank < c.size(); ++rank) append_subtree(subtrees[hierarchy.host_of(rank)], {rank, 1}, c.size());
  std::vector<std::size_t> counts(subtrees.size());
  std::ranges::transform(subtrees, counts.begin(), std::ranges::size);
  const std::vector<Block> places = adjacent_blocks(counts);
  const Scratch heard(c, (places.back().offset + places.back().count) * mine.size());
  const auto place_of = [&](int host, std::size_t i) {
    return heard.bytes().subspan((places[host].offset + i) * mine.size(), mine.size());
  };

  const std::size_t bytes = shares.start(hierarchy.hosts());
  for (std::size_t i = 0, most = std::ranges::max(counts); i < most; ++i) {
    const auto outgoing = [&](int host) {
      return i < counts[hierarchy.host()] ? std::optional(shares.of(values.subspan(i * bytes), host)) : std::nullopt;
    };
    const auto incoming = [&](int host) { return i < counts[host] ? std::optional(place_of(host, i)) : std::nullopt; };
    co_await exchange(c, hierarchy, outgoing, incoming);
  }
  Partials all(c, combine, mine.size());
  for (int host = 0; host < hierarchy.hosts(); ++host) all.add(subtrees[host], place_of(host, 0).data());
  all.evaluate(c.size(), mine);
}

/// The leaders share out the elements, and then gather the result, all of them or only `target`.
Task reduce_by_shares(Collective& c, ConstBytes values, std::size_t element_size, Bytes result,
                      std::optional<int> target, Reduction combine) {
  const Hierarchy& hierarchy = c.hierarchy();
  const Shares shares{[&](int host) { return slice_of(result.size(), element_size, host, hierarchy.hosts()).offset; }};
  const Bytes mine = shares.of(result, hierarchy.host());
  co_await reduce_shares(c, values, shares, mine, combine);
  if (!target) co_return co_await allgather_by_doubling(c, result, shares);
  const auto outgoing = [&](int host) { return host == *target ? std::optional<ConstBytes>(mine) : std::nullopt; };
  const auto incoming = [&](int host) {
    return hierarchy.host() == *target ? std::optional(shares.of(result, host)) : std::nullopt;
  };
  co_await exchange(c, hierarchy, outgoing, incoming);
}

bool is_worth_sharing_out(const Collective& c, std::size_t bytes) {
  const Hierarchy& hierarchy = c.hierarchy();
  // The values of ranks that are dealt to hosts in turn cannot be joined on their way up the tree.
  const std::size_t at_top = hierarchy.is_in_blocks() ? bytes : bytes * (c.size() / hierarchy.hosts());
  return at_top >= std::max(shortest_shared_out, shortest_share * hierarchy.hosts());
}

/// `out` is empty on a rank that does not want the result.
Task reduce_across_hosts(Collective& c, SendView in, Bytes out, std::optional<int> root, Reduction combine) {
  const Hierarchy& hierarchy = c.hierarchy();
  if (c.size() == 1) co_return move_bytes(in.bytes, out.data());
  std::optional<int> target;
  if (root) target = hierarchy.host_of(*root);
  // Where a host's values cannot be joined, a leader holds a share for each rank, and not for each host.
  const std::size_t share = hierarchy.is_in_blocks() ? longest_share : longest_share / (c.size() / hierarchy.hosts());
  const std::size_t longest = std::max<std::size_t>(share / in.element_size, 1) * hierarchy.hosts() * in.element_size;
  std::size_t offset = 0;
  do {
    SendView chunk = in;
    chunk.bytes = piece_from(in.bytes, offset, longest);
    const Scratch unwanted(c, hierarchy.is_leader() && out.empty() ? chunk.bytes.size() : 0);
    const Bytes result = out.empty() ? unwanted.bytes() : piece_from(out, offset, longest);
    HostValues values;
    co_await collect_host_values(c, chunk, values, combine);
    if (hierarchy.is_leader() && chunk.count() > 1 && is_worth_sharing_out(c, result.size())) {
      co_await reduce_by_shares(c, values.bytes, in.element_size, result, target, combine);
    } else if (hierarchy.is_leader()) {
      co_await reduce_on_tree(c, values.bytes, result, target, combine);
    }
    if (!root || (target == hierarchy.host() && root != hierarchy.local_ranks().front())) {
      co_await broadcast_on_host(c, result, chunk.bytes.size());
    }
    offset += longest;
  } while (offset < in.bytes.size());
}

}  // namespace

Task reduce(Collective& c, SendView in, Bytes out, std::optional<int> root, Reduction combine) {
  const Bytes wanted = !root || root == c.rank() ? out : Bytes();
  if (c.is_on_one_shared_host()) return reduce_on_host(c, in, wanted, combine);
  return reduce_across_hosts(c, in, wanted, root, combine);
}

Task reduce_scatter(Collective& c, Outgoing in, std::size_t element_size, Bytes mine, Reduction combine) {
  std::size_t bytes = 0;
  for (int rank = 0; rank < c.size(); ++rank) bytes += in(rank)->size();
  const bool is_long = c.size() > 1 && is_worth_sharing_out(c, bytes);
  // Within one host, a message copies a long part only once.
  if (is_long && c.is_on_one_shared_host()) co_await c.ignore_hosts();

  const Hierarchy& hierarchy = c.hierarchy();
  const PartsByHost<const std::byte> parts(c, in);
  parts.copy_from_program();
  SendView whole(parts.whole());
  whole.element_size = element_size;
  if (!is_long) {
    const Scratch result(c, bytes);
    co_await reduce(c, whole, result.bytes(), std::nullopt, combine);
    const auto offset = parts.part(c.rank()).data() - whole.bytes.data();
    co_return move_bytes(result.bytes().subspan(offset, mine.size()), mine.data());
  }

  HostValues values;
  co_await collect_host_values(c, whole, values, combine);
  const std::vector<int>& ranks = hierarchy.local_ranks();
  if (!hierarchy.is_leader()) co_return co_await receive_from(c, mine, ranks.front());
  const Shares shares = parts.shares();
  if (ranks.size() == 1) co_return co_await reduce_shares(c, values.bytes, shares, mine, combine);

  const Scratch share(c, shares.of(whole.bytes, hierarchy.host()).size());
  co_await reduce_shares(c, values.bytes, shares, share.bytes(), combine);
  Transfers sends;
  Bytes rest = share.bytes().subspan(mine.size());
  for (const int rank : std::span(ranks).subspan(1)) {
    sends.push_back(c.send(rest.first(in(rank)->size()), rank));
    rest = rest.subspan(in(rank)->size());
  }
  move_bytes(share.bytes().first(mine.size()), mine.data());
  co_await finish_all(c, sends);
}

}  // namespace rondo::comm
