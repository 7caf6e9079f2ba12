#include <rondo/shape.hpp>

#include "app_api/grid/decomposition.hpp"

namespace rondo {
namespace {

void scale_nodes(const FieldView<double>& values, const Box& nodes, double factor) {
  for_each_index("scale", nodes, KOKKOS_LAMBDA(Index3 node) { values(node) *= factor; });
}

}  // namespace

Accumulator::Accumulator(Field<double>& density) : density_(density) { density_.clear(); }

Accumulator::Sink Accumulator::sink() const {
  return {density_.view(), Kokkos::DefaultExecutionSpace().concurrency() > 1};
}

void Accumulator::finish() {
  const Grid& grid = density_.grid();
  density_.sum_halo();
  scale_nodes(density_.view(), grid.nodes(), 1 / grid.geometry().cell_volume());
  // Each wall leaves a node half of its volume.
  for (const Box& wall : detail::walls_of(grid.nodes(), grid.geometry())) scale_nodes(density_.view(), wall, 2);
}

}  // namespace rondo
