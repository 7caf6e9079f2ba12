#include "app_api/sources/ids.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <map>

#include <rondo/sources.hpp>

#include "app_api/particles/packed_particles.hpp"
#include "app_api/particles/particle_store.hpp"

namespace rondo {
namespace detail {
namespace {

/// Returns a new id for each of this rank's old ones. They are numbered in the order of the scrambled old ids of all
/// ranks.
std::vector<std::uint64_t> new_ids_for(const Grid& grid, std::span<const std::uint64_t> old_ids) {
  const Communicator& ranks = grid.ranks();
  const auto sorter_of = [&](std::uint64_t id) { return static_cast<int>((scrambled(id) >> 32) * ranks.size() >> 32); };
  std::map<int, std::vector<std::uint64_t>> by_rank;
  for (const std::uint64_t id : old_ids) by_rank[sorter_of(id)].push_back(id);
  std::vector<Parcel<std::uint64_t>> outgoing;
  outgoing.reserve(by_rank.size());
  for (auto& [rank, ids] : by_rank) outgoing.push_back({rank, std::move(ids)});

  std::vector<Parcel<std::uint64_t>> to_sort = ranks.sparse_exchange(outgoing);
  std::vector<std::uint64_t*> order;
  for (Parcel<std::uint64_t>& parcel : to_sort) {
    for (std::uint64_t& id : parcel.data) order.push_back(&id);
  }
  std::ranges::sort(order, {}, [](const std::uint64_t* id) { return scrambled(*id); });
  const std::array<std::uint64_t, 1> count{order.size()};
  std::array<std::uint64_t, 1> before{};
  ranks.exclusive_scan(count, before);
  std::uint64_t next = reserve_ids(grid, static_cast<double>(ranks.allreduce(count[0]))) + before[0];
  for (std::uint64_t* id : order) *id = next++;

  // Each parcel comes back in its own order, so the answers are taken from the ends.
  for (Parcel<std::uint64_t>& parcel : ranks.sparse_exchange(to_sort)) by_rank[parcel.rank] = std::move(parcel.data);
  std::vector<std::uint64_t> new_ids(old_ids.size());
  for (std::size_t i = old_ids.size(); i-- > 0;) {
    std::vector<std::uint64_t>& answers = by_rank[sorter_of(old_ids[i])];
    new_ids[i] = answers.back();
    answers.pop_back();
  }
  return new_ids;
}

}  // namespace

std::uint64_t reserve_ids(const Grid& grid, double count) {
  std::uint64_t& used = GridState::of(grid).ids_used;
  if (count > id_limit - static_cast<double>(used)) {
    throw Error(fmt::format(
        "the particles have used {} ids and need {:.0f} more, but only 2^53 survive a conversion to double; each "
        "candidate uses two, so lower per_cell or inject.per_cell",
        used, count));
  }
  return std::exchange(used, used + static_cast<std::uint64_t>(count));
}

}  // namespace detail

void assign_new_ids(const Grid& grid, std::span<Particle> particles) {
  std::vector<std::uint64_t> ids(particles.size());
  std::ranges::transform(particles, ids.begin(), &Particle::id);
  ids = detail::new_ids_for(grid, ids);
  for (std::size_t i = 0; i < ids.size(); ++i) particles[i].id = ids[i];
}

}  // namespace rondo
