#include "app_api/storage/gather_to_writer.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "app_api/array/host_copy.hpp"
#include "app_api/grid/grid_state.hpp"

namespace rondo::storage {
namespace {

constexpr std::int64_t nodes_per_slab = 1 << 17;

/// Data in a file go by their names, which therefore agree on all ranks.
detail::CollectiveCall storing(const std::string& name, Caller caller = Caller::current()) {
  return {"store_in", name, 0, caller};
}

/// A slab is some whole planes, or else whole rows, or else a part of a row. So it is one stretch of a plain array.
std::vector<Box> slabs_of(const Box& region) {
  Index3 size;
  for (std::int64_t room = nodes_per_slab; const int axis : {0, 1, 2}) {
    size[axis] = static_cast<int>(std::clamp<std::int64_t>(room, 1, region.extent(axis)));
    room /= region.extent(axis);
  }
  std::vector<Box> slabs;
  for (Index3 lo = region.lo; lo.z < region.hi.z; lo.z += size.z) {
    for (lo.y = region.lo.y; lo.y < region.hi.y; lo.y += size.y) {
      for (lo.x = region.lo.x; lo.x < region.hi.x; lo.x += size.x)
        slabs.push_back(intersection({lo, lo + size}, region));
    }
  }
  return slabs;
}

/// Calls `pass(boxes, patch)` for each slab, with a box for each rank and a patch that are empty except on rank 0.
/// `is_read` says whether other ranks read the patch.
template <class Real, class Pass>
void for_each_slab(const Grid& grid, const Box& region, int width, bool is_read, const Pass& pass) {
  const int rank = grid.ranks().rank();
  detail::Peers& peers = *detail::GridState::of(grid).peers;
  const std::int64_t nodes = rank == 0 ? std::min(nodes_per_slab, region.size()) : 0;
  const std::shared_ptr<Real> buffer =
      peers.allocate<Real>("slab", nodes * width, is_read && peers.shares_memory_with_any());
  std::vector<Box> boxes(grid.ranks().size());
  for (const Box& slab : slabs_of(region)) {
    boxes[0] = slab;
    pass(boxes, detail::PatchOf<Real>{buffer.get(), detail::Layout::dense(boxes[rank]), width});
  }
}

}  // namespace

void require_whole_world(const Grid& grid, const Communicator& world, std::string_view name) {
  if (grid.ranks().size() == world.size() && (grid.ranks().rank() == 0) == (world.rank() == 0)) return;
  throw Error(
      fmt::format("'{}' cannot be stored, since its grid is not on all of the job's ranks with rank 0 first", name));
}

template <class Real>
void gather_slabs(const Grid& grid, const std::string& name, const detail::PatchOf<Real>& field, const Box& region,
                  const std::function<void(const Box&, const Real*)>& take) {
  const detail::GridState& state = detail::GridState::of(grid);
  const std::vector<Box> held = state.held_nodes();
  for_each_slab<Real>(
      grid, region, field.width, false, [&](std::span<const Box> boxes, const detail::PatchOf<Real>& slab) {
        detail::Redistribution(state.peers, held, boxes).run(detail::Direction::forward, field, slab, storing(name));
        if (!slab.box().empty()) take(slab.box(), detail::HostCopy<const Real>(slab.data, slab.size()).data());
      });
}

template <class Real>
void scatter_slabs(const Grid& grid, const std::string& name, const detail::PatchOf<Real>& field, const Box& region,
                   const std::function<void(const Box&, Real*)>& give) {
  const detail::GridState& state = detail::GridState::of(grid);
  const std::vector<Box> stored = state.stored_nodes();
  for_each_slab<Real>(grid, region, field.width, true,
                      [&](std::span<const Box> boxes, const detail::PatchOf<Real>& slab) {
                        const detail::HostCopy<Real> values(slab.data, slab.size());
                        if (!slab.box().empty()) give(slab.box(), values.data());
                        values.write_back();
                        detail::Redistribution(state.peers, boxes, stored, state.period())
                            .run(detail::Direction::forward, slab, field, storing(name));
                      });
}

template void gather_slabs(const Grid&, const std::string&, const detail::PatchOf<float>&, const Box&,
                           const std::function<void(const Box&, const float*)>&);
template void gather_slabs(const Grid&, const std::string&, const detail::PatchOf<double>&, const Box&,
                           const std::function<void(const Box&, const double*)>&);
template void scatter_slabs(const Grid&, const std::string&, const detail::PatchOf<float>&, const Box&,
                            const std::function<void(const Box&, float*)>&);
template void scatter_slabs(const Grid&, const std::string&, const detail::PatchOf<double>&, const Box&,
                            const std::function<void(const Box&, double*)>&);

void gather_pieces(const Grid& grid, const std::string& name, std::int64_t count,
                   const std::function<std::vector<double>(std::int64_t, std::int64_t)>& make,
                   const std::function<void(std::span<const double>)>& take) {
  const std::shared_ptr<detail::Peers>& peers = detail::GridState::of(grid).peers;
  const Communicator& ranks = grid.ranks();
  detail::MessageBuffer buffer;
  const auto send = [&](std::span<const double> piece) {
    detail::MessageRound round(peers, storing(name), sizeof(double));
    buffer.resize(ranks, piece.size_bytes());
    std::ranges::copy(piece, buffer.on_host<double>().begin());
    round.start_send(0, buffer, detail::MessageRound::Payload::values);
    round.finish();
  };
  for (std::int64_t first = 0; first < count; first += particles_per_piece) {
    const std::vector<double> piece = make(first, std::min(particles_per_piece, count - first));
    if (!piece.empty()) ranks.rank() == 0 ? take(piece) : send(piece);
  }
  // An empty piece ends a rank's turn.
  if (ranks.rank() > 0) return send({});
  for (int from = 1; from < ranks.size();) {
    detail::MessageRound round(peers, storing(name), sizeof(double));
    round.receive(from, buffer);
    round.finish();
    buffer.payload_bytes() == 0 ? void(++from) : take(buffer.on_host<double>());
  }
}

}  // namespace rondo::storage
