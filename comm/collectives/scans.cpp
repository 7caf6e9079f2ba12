#include "comm/collectives/scans.hpp"

#include "comm/collectives/on_host.hpp"
#include "comm/collectives/reductions.hpp"

namespace rondo::comm {
namespace {

/// With this many bytes for each rank, a scan is shared out among them.
constexpr std::size_t shortest_scanned_slice = 4 << 10;

/// Each rank gets one slice of every contribution, scans those, and sends back the results.
Task scan_in_slices(Collective& c, SendView in, Bytes out, bool inclusive, Reduction combine) {
  const auto slice = [&](auto buffer, int rank) {
    const Block block = slice_of(buffer.size(), in.element_size, rank, c.size());
    return std::optional(buffer.subspan(block.offset, block.count));
  };
  const std::size_t bytes = slice(in.bytes, c.rank())->size();
  const Scratch values(c, bytes * c.size());
  const auto value = [&](int rank) { return std::optional(values.bytes().subspan(rank * bytes, bytes)); };
  const auto contribution = [&](int rank) { return slice(in.bytes, rank); };
  co_await exchange(c, c.flat_hierarchy(), contribution, value);

  // Sklansky's scan: in each subtree, the last value of the left half joins all those of the right.
  for (int half = 1; half < c.size(); half *= 2) {
    for (int rank = half; rank < c.size(); rank = (rank + 1) | half) {
      combine(value(rank / half * half - 1)->data(), value(rank)->data(), value(rank)->data(), bytes);
    }
  }
  const int shift = inclusive ? 0 : 1;
  const auto result_for = [&](int rank) { return rank < shift ? std::nullopt : value(rank - shift); };
  const auto result_from = [&](int rank) { return c.rank() < shift ? std::nullopt : slice(out, rank); };
  co_await exchange(c, c.flat_hierarchy(), result_for, result_from);
}

/// Over each link of the tree, a leader tells what it knows from itself and its other links. That gives it the
/// subtrees of all `others` hosts.
Task learn_other_hosts(Collective& c, const Scratch& own, Scratch& others, std::size_t bytes, Reduction combine) {
  const std::span<const Hierarchy::Link> links = c.hierarchy().links();
  const std::size_t parent = links.size() - 1;
  std::vector<Scratch> heard(links.size());
  const auto heard_but_from = [&](std::size_t left_out) {
    Partials partials(c, combine, bytes);
    for (std::size_t i = 0; i < links.size(); ++i) {
      if (i != left_out) partials.add_packed(heard[i]);
    }
    return partials;
  };

  for (std::size_t i = 0; i < parent; ++i) co_await receive_new(c, heard[i], links[i].rank);
  std::vector<Scratch> told(links.size());
  Transfers sends;
  for (std::size_t i = links.size(); i-- > 0;) {
    Partials news = heard_but_from(i);
    news.add_packed(own);
    told[i] = news.pack();
    sends.push_back(c.send(told[i].bytes(), links[i].rank));
    if (i == parent) co_await receive_new(c, heard[i], links[i].rank);
  }
  others = heard_but_from(links.size()).pack();
  co_await finish_all(c, sends);
}

}  // namespace

Task scan(Collective& c, SendView in, Bytes out, bool inclusive, Reduction combine) {
  const std::size_t bytes = in.bytes.size();
  const bool is_long = bytes / c.size() >= shortest_scanned_slice && std::cmp_greater_equal(in.count(), c.size());
  // A rank reads the contributions of all its host, which pays only as long as they would fit one slot together.
  const int ranks_per_host = (c.size() - 1) / c.hierarchy().hosts() + 1;
  if (is_long || bytes * ranks_per_host > CollectiveBuffer::capacity) co_await c.ignore_hosts();
  if (is_long) co_return co_await scan_in_slices(c, in, out, inclusive, combine);

  const Hierarchy& hierarchy = c.hierarchy();
  const CollectiveBuffer* buffer = c.shared_buffer();
  if (buffer != nullptr) move_bytes(in.bytes, buffer->next_data(bytes));
  co_await c.round();
  const auto pack_local = [&](int ranks) {
    Partials local(c, combine, bytes);
    for (int i = 0; i < ranks; ++i) {
      local.add({hierarchy.local_ranks()[i], 1}, buffer != nullptr ? buffer->data_of(i, bytes) : in.bytes.data());
    }
    return local.pack();
  };
  const int itself = inclusive ? 1 : 0;
  const Scratch local = pack_local(hierarchy.local_rank() + itself);

  Scratch others;
  if (hierarchy.hosts() > 1) {
    if (hierarchy.is_leader()) {
      const Scratch own = pack_local(hierarchy.local_size());
      co_await learn_other_hosts(c, own, others, bytes, combine);
    }
    std::size_t length = others.bytes().size();
    co_await broadcast_on_host(c, ReceiveView(length).bytes, sizeof length);
    if (!hierarchy.is_leader()) others = Scratch(c, length);
    co_await broadcast_on_host(c, others.bytes(), length);
  }
  Partials all(c, combine, bytes);
  all.add_packed(local);
  all.add_packed(others);
  if (c.rank() + itself > 0) all.evaluate(c.rank() + itself, out);
}

}  // namespace rondo::comm
