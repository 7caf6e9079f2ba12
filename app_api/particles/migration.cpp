// A migration is a `MessageRound` between neighbours. A rank that shares memory with the sender copies the particles
// straight from the sender's array into its own, by a list of their places. Any other rank gets them in one message.
//
// If some particle goes further, or a rank loses very many, the ranks first tell each other how many will come. The
// particles then move in batches, and the senders give their memory back as they go.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <numeric>

#include "app_api/particles/routing.hpp"
#include "app_api/particles/tiles.hpp"

namespace rondo::detail {
namespace {

/// What a message says of the particles that its receiver reads in place.
struct SharedParticles {
  SharedAddress array;
  std::int64_t pitch;
  SharedAddress places;
  std::int64_t count;
};

/// The ranks with which this one trades particles, in rising order.
struct Partners {
  std::vector<int> receivers;
  std::vector<int> senders;
};

/// Copies `count` particles, from the listed places or else from the first ones, into places in a row.
void copy_particles(const ParticleStore& store, const ParticleColumns& from, const std::int64_t* places,
                    const ParticleColumns& to, std::int64_t first, std::int64_t count) {
  const int columns = store.columns();
  Kokkos::parallel_for(
      "copy particles", Range(0, count), KOKKOS_LAMBDA(std::int64_t i) {
        const std::int64_t p = places != nullptr ? places[i] : i;
        for (int column = 0; column < columns; ++column) to(column, first + i) = from(column, p);
      });
  GridState::of(store.grid).peers->copied_bytes += count * columns * std::int64_t{sizeof(double)};
}

/// Tells each destination how many particles it will get, and makes room for those that this rank will. Collective.
Partners announce(ParticleStore& store, const Departures& departures, Caller caller) {
  std::map<int, std::int64_t> counts;
  for (const int rank : departures.ranks) ++counts[rank];
  counts.erase(Departures::nowhere);

  Partners partners;
  std::vector<Parcel<std::int64_t>> outgoing;
  for (const auto& [rank, count] : counts) {
    partners.receivers.push_back(rank);
    outgoing.push_back({rank, {count}});
  }
  std::int64_t total = store.size;
  for (const Parcel<std::int64_t>& parcel : store.grid.ranks().sparse_exchange(outgoing, caller)) {
    partners.senders.push_back(parcel.rank);
    total += parcel.data.at(0);
  }
  store.make_room_for(total);
  return partners;
}

/// One round, in which some of the departures leave.
class MigrationRound {
 public:
  MigrationRound(ParticleStore& store, Caller caller)
      : store_(store),
        peers_(*GridState::of(store.grid).peers),
        buffers_(store.migration_buffers),
        shared_array_(store.hold_array()),
        round_(GridState::of(store.grid).peers, store.call("migrate", caller), particle_bytes()) {}

  void run(const Partners& partners, std::span<const std::int64_t> places, std::span<const int> ranks) {
    const std::vector<std::int64_t> starts = list_by_receiver(partners.receivers, places, ranks);
    for (std::size_t i = 0; i < partners.receivers.size(); ++i) {
      send(partners.receivers[i], buffers_.places.get() + starts[i], starts[i + 1] - starts[i]);
    }
    // Arrivals go behind the last particle, so they overwrite nothing that another rank still reads.
    for (const int sender : partners.senders) receive(sender);
    round_.finish();
    store_.remove(places);
  }

 private:
  std::size_t particle_bytes() const { return store_.columns() * sizeof(double); }

  /// Sorts the places into the buffer. Returns where each receiver's begin, and where the last ones end.
  std::vector<std::int64_t> list_by_receiver(std::span<const int> receivers, std::span<const std::int64_t> places,
                                             std::span<const int> ranks) {
    const auto position_of = [&](int rank) { return std::ranges::lower_bound(receivers, rank) - receivers.begin(); };
    std::vector<std::int64_t> starts(receivers.size() + 1);
    for (const int rank : ranks) {
      if (rank != Departures::nowhere) ++starts[position_of(rank) + 1];
    }
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    if (starts.back() == 0) return starts;

    if (buffers_.places_capacity < starts.back()) {
      buffers_.places = peers_.allocate<std::int64_t>("departures", 2 * starts.back(), peers_.shares_memory_with_any());
      buffers_.places_capacity = 2 * starts.back();
    }
    const HostCopy<std::int64_t> list(buffers_.places.get(), starts.back());
    std::vector<std::int64_t> next = starts;
    for (std::size_t i = 0; i < places.size(); ++i) {
      if (ranks[i] != Departures::nowhere) list.data()[next[position_of(ranks[i])]++] = places[i];
    }
    list.write_back();
    return starts;
  }

  void send(int to, const std::int64_t* places, std::int64_t count) {
    MessageBuffer& buffer = buffers_.outgoing[to];
    const ParticleColumns own = store_.view().columns();
    if (count > 0 && peers_.shares_memory_with(to)) {
      buffer.resize(peers_.ranks(), sizeof(SharedParticles));
      buffer.on_host<SharedParticles>()[0] = {peers_.address_of(own.data).value(), own.pitch,
                                              peers_.address_of(places).value(), count};
      return round_.start_send(to, buffer, MessageRound::Payload::addresses);
    }
    buffer.resize(peers_.ranks(), count * particle_bytes());
    if (count > 0) {
      copy_particles(store_, own, places, {buffer.in_kernels<double>(), count}, 0, count);
      buffer.copy_to_host();
    }
    round_.start_send(to, buffer, MessageRound::Payload::values);
  }

  void receive(int from) {
    MessageBuffer& buffer = buffers_.incoming;
    round_.receive(from, buffer);
    if (buffer.payload_bytes() == 0) return;
    if (peers_.shares_memory_with(from)) {
      const SharedParticles shared = buffer.on_host<SharedParticles>()[0];
      append({round_.map_as<double>(from, shared.array), shared.pitch},
             round_.map_as<std::int64_t>(from, shared.places), shared.count);
    } else {
      const auto count = static_cast<std::int64_t>(buffer.payload_bytes() / particle_bytes());
      buffer.copy_to_kernels();
      append({buffer.in_kernels<double>(), count}, nullptr, count);
    }
  }

  void append(const ParticleColumns& from, const std::int64_t* places, std::int64_t count) {
    const std::int64_t first = store_.extend(count);
    copy_particles(store_, from, places, store_.view().columns(), first, count);
    // The next message overwrites the buffer.
    Kokkos::fence();
  }

  ParticleStore& store_;
  Peers& peers_;
  MigrationBuffers& buffers_;
  /// Arrivals may move the store to a larger array while other ranks read this one.
  std::shared_ptr<const void> shared_array_;
  MessageRound round_;
};

std::size_t batch_of(const ParticleStore& store) { return std::max<std::int64_t>(1 << 16, store.size / 16); }

bool is_in_reach(int rank, std::span<const int> neighbours) {
  return rank == Departures::nowhere || std::ranges::binary_search(neighbours, rank);
}

/// Returns the cells that lie between two boxes, added over the axes.
int gap_between(const Box& a, const Box& b) {
  int gap = 0;
  for (int axis = 0; axis < 3; ++axis) gap += std::max({0, a.lo[axis] - b.hi[axis], b.lo[axis] - a.hi[axis]});
  return gap;
}

/// Sends the departures that are out of reach to the neighbour that is nearest to their owner, and tells whether there
/// were any. The boxes leave no holes, so that neighbour is nearer than this rank. A rank without cells has none.
bool redirect_to_neighbours(const GridState& state, Departures& departures) {
  const std::vector<int> neighbours = state.halo.receivers();
  std::map<int, int> next_towards;
  for (int& rank : departures.ranks) {
    if (neighbours.empty() || is_in_reach(rank, neighbours)) continue;
    const auto [next, is_new] = next_towards.try_emplace(rank);
    const auto gap = [&](int neighbour) { return gap_between(state.subdomains[neighbour], state.subdomains[rank]); };
    if (is_new) next->second = std::ranges::min(neighbours, {}, gap);
    rank = next->second;
  }
  return !next_towards.empty();
}

}  // namespace

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the marks of the tiles
Departures ParticleStore::find_departures(const Particles::WallRule& rule, bool leavers_are_marked) {
  if (tiles && !leavers_are_marked) tiles->mark_all_outside(view().columns());
  return route_particles(*this, tiles ? tiles->tail() : 0, rule, GridState::of(grid).halo.receivers());
}

std::uint64_t ParticleStore::announced_rounds_for(const Departures& departures) const {
  const std::vector<int> neighbours = GridState::of(grid).halo.receivers();
  const std::uint64_t batches = (departures.places.size() + batch_of(*this) - 1) / batch_of(*this);
  const auto is_near = [&](int rank) { return is_in_reach(rank, neighbours); };
  return batches <= 1 && std::ranges::all_of(departures.ranks, is_near) ? 0 : batches;
}

void ParticleStore::send(const Departures& departures, std::uint64_t announced_rounds, Caller caller) {
  if (announced_rounds == 0) {
    const std::vector<int> neighbours = GridState::of(grid).halo.receivers();
    const auto far =
        std::ranges::find_if_not(departures.ranks, [&](int rank) { return is_in_reach(rank, neighbours); });
    if (far != departures.ranks.end()) {
      const Particle particle = particles_at({&departures.places[far - departures.ranks.begin()], 1}).front();
      throw Error(fmt::format(
          "particle {} of '{}' is further from the cells of rank {} than light goes in a step; call migrate after "
          "moving particles",
          particle.id, name, grid.ranks().rank()));
    }
    return MigrationRound(*this, caller).run({neighbours, neighbours}, departures.places, departures.ranks);
  }

  const std::size_t batch = batch_of(*this);
  const Partners partners = announce(*this, departures, caller.inside("migrate"));
  // The last particles go first, so that closing their gaps moves none of those that have yet to go.
  std::size_t end = departures.places.size();
  for (std::uint64_t round = 0; round < announced_rounds; ++round) {
    const std::size_t count = std::min(batch, end);
    end -= count;
    MigrationRound(*this, caller)
        .run(partners, std::span(departures.places).subspan(end, count),
             std::span(departures.ranks).subspan(end, count));
    if (departures.places.size() > batch) release_unused_pages();
  }
  migration_buffers = {};
}

void ParticleStore::migrate(const Particles::WallRule& rule, Caller caller, std::int64_t first) {
  const GridState& state = GridState::of(grid);
  const Departures departures = route_particles(*this, first, rule, state.halo.receivers());
  send(departures, state.stale_halos->agree(caller.inside("migrate"), announced_rounds_for(departures)), caller);
}

void ParticleStore::migrate_and_sort(const Particles::WallRule& rule, Caller caller) {
  if (tiles) tiles->mark_all_outside(view().columns());
  migrate(rule, caller, tiles ? tiles->tail() : 0);
  sort_into_tiles();
}

void ParticleStore::migrate_through_neighbours(Caller caller) {
  for (bool must_go_on = true; must_go_on;) {
    Departures departures = find_departures({}, false);
    const std::uint64_t is_redirected = redirect_to_neighbours(GridState::of(grid), departures) ? 1 : 0;
    std::array most{is_redirected, announced_rounds_for(departures)};
    grid.ranks().allreduce(most, most, Max{}, caller);
    send(departures, most[1], caller);
    must_go_on = most[0] != 0;
  }
  sort_into_tiles();
}

void ParticleStore::follow(Redistribution& /*nodes*/, Caller caller) {
  if (tiles) *tiles = {grid.geometry(), grid.cells()};
  migrate_and_sort({}, caller);
}

}  // namespace rondo::detail
