#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "app_api/array/host_copy.hpp"
#include "app_api/electrodes/electrode_nodes.hpp"

namespace rondo {
namespace {

std::vector<detail::ElectrodeRun> runs_of(const detail::HostCopy<float>& marks, const Grid& grid) {
  const Box nodes = grid.nodes();
  std::vector<detail::ElectrodeRun> runs;
  for (std::int64_t i = 0; i < nodes.size(); ++i) {
    const int electrode = static_cast<int>(marks(nodes.at(i))) - 1;
    if (electrode < 0) continue;
    const std::int64_t place = Box{{}, grid.geometry().nodes()}.offset(nodes.at(i));
    if (runs.empty() || runs.back().end != place || runs.back().electrode != electrode) {
      runs.push_back({place, place, electrode});
    }
    ++runs.back().end;
  }
  runs = grid.ranks().allgatherv(runs);
  std::ranges::sort(runs, {}, &detail::ElectrodeRun::first);
  return runs;
}

}  // namespace

Electrodes::Electrodes(const Grid& grid, std::vector<ElectrodeSpec> specs) : specs_(std::move(specs)) {
  if (specs_.empty()) return;
  const detail::HostCopy marks(marks_.emplace(grid, "electrodes").view());
  const detail::NodePositions position(grid.geometry());
  detail::for_each_on_host(grid.nodes(), [&](Index3 node) {
    marks(node) = static_cast<float>(detail::electrode_of_node(specs_, grid.geometry(), position, node) + 1);
  });
  const std::vector<detail::ElectrodeRun> runs = runs_of(marks, grid);
  runs_ = detail::to_kernels<detail::ElectrodeRun>(runs);
  marks.write_back();
  marks_->fill_halo();

  for (int number = 0; number < std::ssize(specs_); ++number) {
    if (std::ranges::count(runs, number, &detail::ElectrodeRun::electrode) > 0) continue;
    throw InputError(
        fmt::format("electrode.{}.inside {}", specs_[number].name, detail::no_node_reason(grid.geometry())));
  }
}

ElectrodeView Electrodes::view() const {
  if (!marks_) return {};
  const Geometry& geometry = marks_->grid().geometry();
  detail::ElectrodeMarks marks{.nodes = marks_->view(),
                               .lo = geometry.lo(),
                               .count = static_cast<int>(specs_.size()),
                               .specs = specs_.data(),
                               .runs = runs_.data(),
                               .run_count = static_cast<std::int64_t>(runs_.size()),
                               .domain = {{}, geometry.nodes()}};
  for (int axis = 0; axis < 3; ++axis) {
    marks.inverse_spacing[axis] = geometry.resolved(axis) ? 1 / geometry.spacing()[axis] : 0;
  }
  return ElectrodeView(marks);
}

}  // namespace rondo
