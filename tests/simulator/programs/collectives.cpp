#include "tests/simulator/programs/collectives.hpp"

#include <array>

namespace rondo::sim {
namespace {

using Inputs = std::span<const Words>;

/// A word is the map x -> high * x + low, modulo 2^32. Composing them is associative, and does not commute.
constexpr auto compose = [](std::uint64_t first, std::uint64_t then) -> std::uint64_t {
  const std::uint32_t slope = then >> 32;
  return (first >> 32) * slope << 32 | static_cast<std::uint32_t>(first * slope + then);
};

Words folded(Inputs inputs) {
  Words result = inputs.front();
  for (const Words& next : inputs.subspan(1)) std::ranges::transform(result, next, result.begin(), compose);
  return result;
}

Words part_of(const Words& whole, std::size_t part, std::size_t parts) {
  const std::span piece = std::span(whole).subspan(whole.size() / parts * part, whole.size() / parts);
  return {piece.begin(), piece.end()};
}

/// One part of each input, end to end.
Words column_of(Inputs inputs, int part) {
  Words all;
  for (const Words& input : inputs) std::ranges::copy(part_of(input, part, inputs.size()), std::back_inserter(all));
  return all;
}

/// What `call` leaves in a buffer of this length.
Words filled(std::size_t count, const std::function<void(Words&)>& call) {
  Words out(count);
  call(out);
  return out;
}

Words exchange_sparsely(const Communicator& c, const Words& in, int root) {
  Words out;
  for (const auto& parcel : c.sparse_exchange<std::uint64_t>({{(c.rank() * c.rank() + root) % c.size(), in}})) {
    out.push_back(parcel.rank);
    std::ranges::copy(parcel.data, std::back_inserter(out));
  }
  return out;
}

Words model_sparse_exchange(Inputs in, int rank, int root) {
  Words out;
  for (int from = 0; from < std::ssize(in); ++from) {
    if ((from * from + root) % std::ssize(in) != rank) continue;
    out.push_back(from);
    std::ranges::copy(in[from], std::back_inserter(out));
  }
  return out;
}

constexpr auto kinds = std::to_array<CollectiveKind>({
    {"broadcast",
     [](const Communicator& c, const Words& in, int root) {
       return filled(0, [&](Words& out) { c.broadcast(out = in, root); });
     },
     [](Inputs in, int /*rank*/, int root) { return in[root]; }},
    {"gather",
     [](const Communicator& c, const Words& in, int root) {
       return filled(c.rank() == root ? in.size() : 0,
                     [&](Words& out) { c.gather(part_of(in, 0, c.size()), out, root); });
     },
     [](Inputs in, int rank, int root) { return rank == root ? column_of(in, 0) : Words(); }},
    {"scatter",
     [](const Communicator& c, const Words& in, int root) {
       return filled(in.size() / c.size(), [&](Words& out) { c.scatter(in, out, root); });
     },
     [](Inputs in, int rank, int root) { return part_of(in[root], rank, in.size()); }},
    {"allgather",
     [](const Communicator& c, const Words& in, int /*root*/) {
       return filled(in.size(), [&](Words& out) { c.allgather(part_of(in, 0, c.size()), out); });
     },
     [](Inputs in, int /*rank*/, int /*root*/) { return column_of(in, 0); }},
    {"alltoall",
     [](const Communicator& c, const Words& in, int /*root*/) {
       return filled(in.size(), [&](Words& out) { c.alltoall(in, out); });
     },
     [](Inputs in, int rank, int /*root*/) { return column_of(in, rank); }},
    {"sparse_exchange", exchange_sparsely, model_sparse_exchange},
    {"reduce",
     [](const Communicator& c, const Words& in, int root) {
       return filled(c.rank() == root ? in.size() : 0, [&](Words& out) { c.reduce(in, out, root, compose); });
     },
     [](Inputs in, int rank, int root) { return rank == root ? folded(in) : Words(); }},
    {"allreduce",
     [](const Communicator& c, const Words& in, int /*root*/) {
       return filled(in.size(), [&](Words& out) { c.allreduce(in, out, compose); });
     },
     [](Inputs in, int /*rank*/, int /*root*/) { return folded(in); }},
    {"reduce_scatter",
     [](const Communicator& c, const Words& in, int /*root*/) {
       const std::vector<std::size_t> counts(c.size(), in.size() / c.size());
       return filled(counts[0], [&](Words& out) { c.reduce_scatter(in, adjacent_blocks(counts), out, compose); });
     },
     [](Inputs in, int rank, int /*root*/) { return part_of(folded(in), rank, in.size()); }},
    {"scan",
     [](const Communicator& c, const Words& in, int /*root*/) {
       return filled(in.size(), [&](Words& out) { c.scan(in, out, compose); });
     },
     [](Inputs in, int rank, int /*root*/) { return folded(in.first(rank + 1)); }},
    {"exclusive_scan",
     [](const Communicator& c, const Words& in, int /*root*/) {
       return filled(in.size(), [&](Words& out) { c.exclusive_scan(in, out, compose); });
     },
     [](Inputs in, int rank, int /*root*/) { return rank == 0 ? Words(in[0].size()) : folded(in.first(rank)); }},
});

}  // namespace

std::span<const CollectiveKind> collective_kinds() { return kinds; }

}  // namespace rondo::sim
