#include "app_api/storage/funnel.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "app_api/array/host_copy.hpp"
#include "app_api/grid/grid_state.hpp"

namespace rondo::storage {
namespace {

constexpr std::int64_t nodes_per_slab = 1 << 17;
/// The grid's own exchanges use tag 0.
constexpr int piece_tag = 1;

/// Runs of whole planes, or else of whole rows, or else parts of a row: each is one stretch of an array over `region`.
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
template <class Real, class Pass>
void for_each_slab(const Grid& grid, const Box& region, int width, const Pass& pass) {
  const int rank = grid.ranks().rank();
  const Storage<Real> buffer = allocate<Real>("slab", rank == 0 ? std::min(nodes_per_slab, region.size()) * width : 0);
  std::vector<Box> boxes(grid.ranks().size());
  for (const Box& slab : slabs_of(region)) {
    boxes[0] = slab;
    pass(boxes, detail::PatchOf<Real>{buffer.data(), detail::Layout::dense(boxes[rank]), width});
  }
}

}  // namespace

void require_whole_world(const Grid& grid, const Communicator& world, std::string_view name) {
  if (grid.ranks().size() == world.size() && (grid.ranks().rank() == 0) == (world.rank() == 0)) return;
  throw Error(
      fmt::format("'{}' cannot be stored, since its grid is not on all of the job's ranks with rank 0 first", name));
}

template <class Real>
void gather_slabs(const Grid& grid, const detail::PatchOf<Real>& field, const Box& region,
                  const std::function<void(const Box&, const Real*)>& take) {
  const std::vector<Box> held = detail::GridState::of(grid).held_nodes();
  for_each_slab<Real>(grid, region, field.width, [&](std::span<const Box> boxes, const detail::PatchOf<Real>& slab) {
    detail::Exchange(grid.ranks(), held, boxes).run(field, slab);
    if (!slab.box().empty()) take(slab.box(), detail::HostCopy<const Real>(slab.data, slab.size()).data());
  });
}

template <class Real>
void scatter_slabs(const Grid& grid, const detail::PatchOf<Real>& field, const Box& region,
                   const std::function<void(const Box&, Real*)>& give) {
  const detail::GridState& state = detail::GridState::of(grid);
  const std::vector<Box> stored = state.stored_nodes();
  for_each_slab<Real>(grid, region, field.width, [&](std::span<const Box> boxes, const detail::PatchOf<Real>& slab) {
    const detail::HostCopy<Real> values(slab.data, slab.size());
    if (!slab.box().empty()) give(slab.box(), values.data());
    values.write_back();
    detail::Exchange(grid.ranks(), boxes, stored, state.period()).run(slab, field);
  });
}

template void gather_slabs(const Grid&, const detail::PatchOf<float>&, const Box&,
                           const std::function<void(const Box&, const float*)>&);
template void gather_slabs(const Grid&, const detail::PatchOf<double>&, const Box&,
                           const std::function<void(const Box&, const double*)>&);
template void scatter_slabs(const Grid&, const detail::PatchOf<float>&, const Box&,
                            const std::function<void(const Box&, float*)>&);
template void scatter_slabs(const Grid&, const detail::PatchOf<double>&, const Box&,
                            const std::function<void(const Box&, double*)>&);

void gather_pieces(const Communicator& ranks, std::int64_t count,
                   const std::function<std::vector<double>(std::int64_t, std::int64_t)>& make,
                   const std::function<void(std::span<const double>)>& take) {
  for (std::int64_t first = 0; first < count; first += particles_per_piece) {
    const std::vector<double> piece = make(first, std::min(particles_per_piece, count - first));
    if (!piece.empty()) ranks.rank() == 0 ? take(piece) : ranks.send(piece, 0, piece_tag);
  }
  // An empty piece ends a rank's turn.
  if (ranks.rank() > 0) return ranks.send(std::vector<double>(), 0, piece_tag);
  for (int from = 1; from < ranks.size();) {
    const std::vector<double> piece = ranks.receive_vector<double>(from, piece_tag);
    piece.empty() ? void(++from) : take(piece);
  }
}

}  // namespace rondo::storage
