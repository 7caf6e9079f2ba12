#include "app_api/spectral/transpose_routes.hpp"

#include <algorithm>
#include <map>
#include <numbers>
#include <span>
#include <utility>

namespace rondo::detail {
namespace {

struct RoutedPiece {
  int source;
  int target;
  Box box;
};

/// Returns the pieces that one rank's box has in common with the boxes of another distribution, by their ranks.
std::vector<std::pair<int, Box>> overlaps_of(const Box& own, const Distribution& others) {
  std::vector<std::pair<int, Box>> overlaps;
  for (const int rank : others.ranks_meeting(own)) overlaps.emplace_back(rank, intersection(own, others.box_of(rank)));
  return overlaps;
}

void add_to_hop(Hop& hop, int me, int from, int to, const Box& box) {
  if (from == me) hop.sent[to].push_back(box);
  if (to == me) hop.received[from].push_back(box);
}

std::vector<int> distinct_ranks(std::span<const RoutedPiece> pieces, int RoutedPiece::* end) {
  std::vector<int> ranks(pieces.size());
  std::ranges::transform(pieces, ranks.begin(), end);
  std::ranges::sort(ranks);
  ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
  return ranks;
}

/// Chooses the rank that trades with another host. Hosts in a row get ranks in turn. Each round of them starts at a
/// rank that the golden ratio picks, so that hosts whose numbers differ by some stride are spread out too.
int relay_among(std::span<const int> ranks, std::size_t other_host) {
  const std::size_t count = ranks.size();
  const std::size_t round = other_host / count;
  const auto start = static_cast<std::size_t>(static_cast<double>(round * count) * std::numbers::phi);
  return ranks[(start + other_host) % count];
}

/// Returns one of so many nearly equal parts.
std::span<const int> part_of_ranks(std::span<const int> ranks, std::size_t part, std::size_t parts) {
  const std::size_t first = ranks.size() * part / parts;
  return ranks.subspan(first, ranks.size() * (part + 1) / parts - first);
}

/// Routes all pieces that go from one host to another.
void route_between_hosts(TransposeRoutes& routes, const RankPlaces& places, std::vector<RoutedPiece> pieces,
                         std::int64_t bytes_per_index) {
  // Beyond this length, more ranks share the copying and the streams. Up to it, TCP needs no handshake.
  constexpr std::int64_t longest_message = 60 << 10;
  std::ranges::sort(pieces, {}, [](const RoutedPiece& piece) { return std::pair(piece.target, piece.source); });
  const std::vector<int> sources = distinct_ranks(pieces, &RoutedPiece::source);
  const std::vector<int> targets = distinct_ranks(pieces, &RoutedPiece::target);
  std::int64_t bytes = 0;
  for (const RoutedPiece& piece : pieces) bytes += piece.box.size() * bytes_per_index;
  const auto messages =
      std::min<std::int64_t>({std::ssize(sources), std::ssize(targets), (bytes - 1) / longest_message + 1});
  if (!is_gathering_faster(std::ssize(pieces), bytes, messages)) {
    for (const RoutedPiece& piece : pieces)
      add_to_hop(routes.direct, places.rank, piece.source, piece.target, piece.box);
    return;
  }

  // Each message serves a part of the targets.
  auto piece = pieces.begin();
  for (std::int64_t message = 0; message < messages; ++message) {
    const std::span<const int> served = part_of_ranks(targets, message, messages);
    const int sender = relay_among(part_of_ranks(sources, message, messages), places.host_of(targets[0]));
    const int receiver = relay_among(served, places.host_of(sources[0]));
    for (; piece != pieces.end() && piece->target <= served.back(); ++piece) {
      const std::array stops{piece->source, sender, receiver, piece->target};
      for (int hop = 0; hop < 3; ++hop)
        add_to_hop(routes.gathered[hop], places.rank, stops[hop], stops[hop + 1], piece->box);
    }
  }
}

}  // namespace

bool is_gathering_faster(std::int64_t pieces, std::int64_t bytes, std::int64_t messages) {
  // A message between hosts takes about as long as gathering so many bytes, and the two further hops as four messages.
  constexpr std::int64_t bytes_per_message = 64 << 10;
  return (pieces - messages - 4) * bytes_per_message > bytes;
}

TransposeRoutes::TransposeRoutes(const Distribution& sources, const Distribution& targets, const RankPlaces& places,
                                 std::int64_t bytes_per_index) {
  const int me = places.rank;
  const int own_host = places.host_of(me);
  std::map<int, std::vector<RoutedPiece>> leaving;
  std::map<int, std::vector<RoutedPiece>> arriving;
  for (const int near : places.hosts == 1 ? std::span(&me, 1) : std::span(places.on_host)) {
    for (const auto& [target, box] : overlaps_of(sources.box_of(near), targets)) {
      if (const int host = places.host_of(target); host != own_host) {
        leaving[host].push_back({near, target, box});
      } else if (near == me) {
        direct.sent[target].push_back(box);
      }
    }
    for (const auto& [source, box] : overlaps_of(targets.box_of(near), sources)) {
      if (const int host = places.host_of(source); host != own_host) {
        arriving[host].push_back({source, near, box});
      } else if (near == me) {
        direct.received[source].push_back(box);
      }
    }
  }
  for (auto& [host, pieces] : leaving) route_between_hosts(*this, places, std::move(pieces), bytes_per_index);
  for (auto& [host, pieces] : arriving) route_between_hosts(*this, places, std::move(pieces), bytes_per_index);
}

bool TransposeRoutes::has_gathered_pieces() const {
  return std::ranges::any_of(gathered, [](const Hop& hop) { return !hop.sent.empty() || !hop.received.empty(); });
}

}  // namespace rondo::detail
