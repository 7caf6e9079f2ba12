#include <fmt/format.h>

#include <utility>

#include <rondo/grid.hpp>
#include <rondo/job.hpp>

#include "app_api/grid/decomposition.hpp"
#include "app_api/grid/exchange.hpp"
#include "app_api/grid/grid_keys.hpp"
#include "app_api/grid/numbering.hpp"

namespace rondo {
namespace {

/// The boxes cover the domain once if they lie inside it, add up to it, and each rank finds that its own meets no
/// other.
void check_subdomains(std::span<const Box> subdomains, const Box& domain, const Communicator& ranks) {
  if (std::cmp_not_equal(subdomains.size(), ranks.size())) {
    throw Error(fmt::format("a grid on {} ranks was given {} subdomains", ranks.size(), subdomains.size()));
  }
  std::int64_t cells = 0;
  for (int rank = 0; rank < ranks.size(); ++rank) {
    const Box& box = subdomains[rank];
    if (intersection(box, domain).size() != box.size()) {
      throw Error(fmt::format("the subdomain of rank {} reaches outside the grid", rank));
    }
    if (rank != ranks.rank() && !intersection(box, subdomains[ranks.rank()]).empty()) {
      throw Error(fmt::format("the subdomains of ranks {} and {} overlap", ranks.rank(), rank));
    }
    cells += box.size();
  }
  if (cells != domain.size()) {
    throw Error(fmt::format("the subdomains hold {} of the grid's {} cells", cells, domain.size()));
  }
}

/// Renumbers the ranks, and not the blocks, so that the order of sums and the layout of transforms are the same
/// wherever the ranks run.
Communicator numbered_by_block(const GridSpec& spec, const Communicator& ranks) {
  const detail::BlockGraph graph(spec, ranks.size());
  return ranks.split(0, detail::compact_numbering(graph, ranks.nodes())[ranks.rank()]);
}

}  // namespace

Geometry::Geometry(const GridSpec& spec) : cells_(spec.cells), lo_(spec.lo), hi_(spec.hi) {
  for (int axis = 0; axis < 3; ++axis) {
    if (cells_[axis] < 1 || !(hi_[axis] > lo_[axis])) {
      throw Error(fmt::format("a grid cannot have {} cells from {} to {} along {}", cells_[axis], lo_[axis], hi_[axis],
                              detail::axis_names[axis]));
    }
    walls_[axis] = resolved(axis) && spec.boundary[axis] != Boundary::periodic ? 1 : 0;
    spacing_[axis] = (hi_[axis] - lo_[axis]) / cells_[axis];
    inverse_spacing_[axis] = 1 / spacing_[axis];
  }
}

struct Grid::State {
  Geometry geometry;
  Communicator ranks;
  Index3 halo;
  std::vector<Box> subdomains;
  detail::Exchange to_halo;
  detail::Exchange from_halo;
};

Grid::Grid(const Job& job) : Grid(detail::grid_spec(job), job.world()) {}

Grid::Grid(const GridSpec& spec, const Communicator& ranks)
    : Grid(spec, numbered_by_block(spec, ranks), detail::decompose(spec, ranks.size())) {}

Grid::Grid(const GridSpec& spec, const Communicator& ranks, std::vector<Box> subdomains) {
  const Geometry domain(spec);
  if (spec.halo < 1) throw Error(fmt::format("a grid's halo must be at least 1 node deep, not {}", spec.halo));
  check_subdomains(subdomains, {{}, spec.cells}, ranks);

  const Index3 depth = detail::halo_of(spec);
  std::vector<Box> owned;
  std::vector<Box> stored;
  for (const Box& box : subdomains) {
    owned.push_back(detail::nodes_of(box, domain));
    stored.push_back(owned.back().grown(depth));
  }
  Index3 period;
  for (int axis = 0; axis < 3; ++axis) period[axis] = domain.has_walls(axis) ? 0 : spec.cells[axis];

  const Communicator own = ranks.dup();
  state_ = std::make_shared<State>(
      State{domain, own, depth, std::move(subdomains), {own, owned, stored, period}, {own, stored, owned, period}});
}

const Geometry& Grid::geometry() const { return state_->geometry; }
const Communicator& Grid::ranks() const { return state_->ranks; }
Index3 Grid::halo() const { return state_->halo; }
std::span<const Box> Grid::subdomains() const { return state_->subdomains; }
Box Grid::cells() const { return subdomains()[ranks().rank()]; }
Box Grid::nodes() const { return detail::nodes_of(cells(), geometry()); }

void Grid::fill_halo(const detail::Patch& field) const { state_->to_halo.run(field, field); }
void Grid::sum_halo(const detail::Patch& field) const {
  state_->from_halo.run(field, field, detail::Exchange::Mode::add);
}

}  // namespace rondo
