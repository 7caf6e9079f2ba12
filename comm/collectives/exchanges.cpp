#include "comm/collectives/exchanges.hpp"

#include <bit>
#include <ranges>

#include "comm/collectives/broadcasts.hpp"
#include "comm/collectives/on_host.hpp"
#include "comm/collectives/records.hpp"

namespace rondo::comm {
namespace {

/// A longer part of an all-to-all on one host is worth a message, which copies it only once.
constexpr std::size_t longest_buffered_part = 32 << 10;
/// Copying this many bytes from leader to leader costs about as much as a message of their own.
constexpr std::size_t longest_rooted_part = 4 << 10;
constexpr std::size_t longest_parts_of_host = 8 << 10;
/// An all-to-all has this much under way from a rank. More would leave the cache while it waits in the sockets.
constexpr std::size_t bytes_under_way = 512 << 10;

/// Returns the length of the longest part that travels by way of the leaders, or 0 if none does.
std::size_t longest_record(const Collective& c, const Pattern& pattern) {
  const bool is_rooted = pattern.only_sender || pattern.only_receiver;
  return is_rooted && c.hierarchy().hosts() > 1 ? longest_rooted_part : longest_routed_part(c.hierarchy().map());
}

Task receive_records(Collective& c, Records& records, int from) {
  Scratch message;
  co_await receive_new(c, message, from);
  records.append(message.bytes());
}

Task gather_on_tree(Collective& c, Records& records, int target) {
  std::optional<int> next;
  for (const Hierarchy::Link& link : c.hierarchy().links()) {
    if (link.leads_to(target)) {
      next = link.rank;
    } else {
      co_await receive_records(c, records, link.rank);
    }
  }
  if (next) co_await send_to(c, records.bytes(), *next);
}

Task scatter_on_tree(Collective& c, Records& records, int source) {
  const Hierarchy& hierarchy = c.hierarchy();
  for (const Hierarchy::Link& link : hierarchy.links()) {
    if (link.leads_to(source)) co_await receive_records(c, records, link.rank);
  }
  std::vector<Records> branches;
  Transfers sends;
  for (const Hierarchy::Link& link : hierarchy.links() | std::views::reverse) {
    if (link.leads_to(source)) continue;
    branches.push_back(records.extract([&](int to) { return link.leads_to(hierarchy.host_of(to)); }));
    sends.push_back(c.send(branches.back().bytes(), link.rank));
  }
  co_await finish_all(c, sends);
}

/// Bruck's algorithm: a record moves on by each power of two that is in its distance round the ring of hosts.
Task transpose_by_doubling(Collective& c, Records& records) {
  const Hierarchy& hierarchy = c.hierarchy();
  const int hosts = hierarchy.hosts();
  for (int step = 1; step < hosts; step *= 2) {
    const Records moving = records.extract(
        [&](int to) { return ((hierarchy.host_of(to) - hierarchy.host() + hosts) % hosts & step) != 0; });
    const Transfer send = c.send(moving.bytes(), hierarchy.leader_of(hierarchy.host_at(step)));
    co_await receive_records(c, records, hierarchy.leader_of(hierarchy.host_at(-step)));
    co_await c.finish(send);
  }
}

bool is_among(const std::optional<int>& only, int rank) { return only.value_or(rank) == rank; }

/// Collects the records of the host, trades them with the other leaders, and hands out those for the host. The
/// leader's own end up in `mine`.
Task route_as_leader(Collective& c, Records& records, Records& mine, const Pattern& pattern) {
  const Hierarchy& hierarchy = c.hierarchy();
  const std::vector<int>& ranks = hierarchy.local_ranks();
  for (const int rank : std::span(ranks).subspan(1)) {
    if (is_among(pattern.only_sender, rank)) co_await receive_records(c, records, rank);
  }
  if (pattern.only_sender) {
    co_await scatter_on_tree(c, records, hierarchy.host_of(*pattern.only_sender));
  } else if (pattern.only_receiver) {
    const int target = hierarchy.host_of(*pattern.only_receiver);
    co_await gather_on_tree(c, records, target);
    if (target != hierarchy.host()) co_return;
  } else {
    co_await transpose_by_doubling(c, records);
  }

  std::vector<Records> by_rank(ranks.size(), mine);
  records.for_each([&](const Records::Header& header, ConstBytes record) {
    by_rank[hierarchy.local_rank_of(header.to)].append(record);
  });
  Transfers sends;
  for (std::size_t i = 1; i < ranks.size(); ++i) {
    if (is_among(pattern.only_receiver, ranks[i])) sends.push_back(c.send(by_rank[i].bytes(), ranks[i]));
  }
  co_await finish_all(c, sends);
  mine = std::move(by_rank[0]);
}

/// Checks the length of every part, and fills the short ones. An empty part has no record.
void unpack_records(const Collective& c, const Records& records, const Incoming& incoming) {
  std::vector<bool> has_come(incoming.end_rank() - incoming.first_rank());
  records.for_each([&](const Records::Header& header, ConstBytes record) {
    const Bytes part = *incoming(header.from);
    if (Records::stated_length(part.size()) != header.bytes)
      throw_size_mismatch(c, part.size(), header.from, header.bytes);
    move_bytes(record.subspan(sizeof header), part.data());
    has_come[header.from - incoming.first_rank()] = true;
  });
  for (int from = incoming.first_rank(); from < incoming.end_rank(); ++from) {
    if (from == c.rank() || has_come[from - incoming.first_rank()] || incoming(from)->empty()) continue;
    throw_size_mismatch(c, incoming(from)->size(), from, 0);
  }
}

/// Shows only the parts that have no room in a record.
template <class Byte>
struct LongParts {
  const Parts<Byte>& parts;
  std::size_t longest_short;

  std::optional<std::span<Byte>> operator()(int rank) const {
    const std::optional<std::span<Byte>> part = parts(rank);
    return part && part->size() > longest_short ? part : std::nullopt;
  }
  bool any() const {
    return std::ranges::any_of(std::views::iota(parts.first_rank(), parts.end_rank()),
                               [&](int rank) { return (*this)(rank).has_value(); });
  }
};

}  // namespace

std::size_t longest_routed_part(const RankHosts& map) {
  // A leader does the work of all its ranks, in every step. Three ranks would save no message.
  if (map.hosts() == 1 || map.ranks() <= 3) return 0;
  return longest_parts_of_host * map.hosts() / map.ranks() / std::bit_width<unsigned>(map.hosts() - 1);
}

Task deliver(Collective& c, Outgoing outgoing, Incoming incoming, Pattern pattern) {
  co_await c.round();
  const std::size_t longest = longest_record(c, pattern);
  if (longest == 0 || pattern.each.value_or(0) > longest) {
    const bool is_limited = pattern.each.value_or(0) > 0 && !pattern.only_sender && !pattern.only_receiver;
    const std::size_t window = is_limited ? bytes_under_way / *pattern.each : widest_window;
    co_return co_await exchange(c, c.flat_hierarchy(), outgoing, incoming, window);
  }

  keep_own_part(c, outgoing(c.rank()), incoming(c.rank()));
  Records given(longest);
  for (int to = outgoing.first_rank(); to < outgoing.end_rank(); ++to) {
    if (to != c.rank() && !outgoing(to)->empty()) given.add(c.rank(), to, *outgoing(to));
  }
  Records mine(longest);
  if (const int leader = c.hierarchy().local_ranks().front(); leader == c.rank()) {
    co_await route_as_leader(c, given, mine, pattern);
  } else {
    if (is_among(pattern.only_sender, c.rank())) co_await send_to(c, given.bytes(), leader);
    if (is_among(pattern.only_receiver, c.rank())) co_await receive_records(c, mine, leader);
  }
  unpack_records(c, mine, incoming);

  const LongParts<const std::byte> long_outgoing{outgoing, longest};
  const LongParts<std::byte> long_incoming{incoming, longest};
  if (long_outgoing.any() || long_incoming.any())
    co_await exchange(c, c.flat_hierarchy(), long_outgoing, long_incoming);
}

Task alltoall(Collective& c, ConstBytes outgoing, Bytes incoming) {
  const std::size_t each = outgoing.size() / c.size();
  if (c.is_on_one_shared_host() && each <= longest_buffered_part) return alltoall_on_host(c, outgoing, incoming);
  return deliver(c, Outgoing::equal(outgoing, c.size()), Incoming::equal(incoming, c.size()), {.each = each});
}

Task neighbour_exchange(Collective& c, Neighbours neighbours, Outgoing outgoing, Incoming incoming) {
  Transfers transfers;
  transfers.reserve(neighbours.sources.size() + neighbours.destinations.size());
  for (int i = 0; i < std::ssize(neighbours.sources); ++i) {
    transfers.push_back(c.receive(*incoming(i), neighbours.sources[i]));
  }
  for (int i = 0; i < std::ssize(neighbours.destinations); ++i) {
    transfers.push_back(c.send(*outgoing(i), neighbours.destinations[i]));
  }
  co_await finish_all(c, transfers);
}

Task sparse_exchange(Collective& c, std::span<const detail::ParcelView> outgoing, const MakeRoom& make_room) {
  co_await c.round();

  Transfers sends;
  sends.reserve(outgoing.size());
  for (const detail::ParcelView& parcel : outgoing) {
    sends.push_back(c.send(parcel.data.bytes, parcel.rank, Subtag::auxiliary, SendMode::synchronous));
  }

  Transfers receives;
  c.while_suspended([&] {
    const std::optional<Status> parcel = c.probe(Subtag::auxiliary, any_source);
    if (parcel)
      receives.push_back(c.receive(make_room(parcel->source, parcel->bytes).bytes, parcel->source, Subtag::auxiliary));
    return parcel.has_value();
  });
  co_await finish_all(c, sends);
  co_await barrier(c);
  c.while_suspended(nullptr);
  co_await finish_all(c, receives);
}

}  // namespace rondo::comm
