#include <fmt/format.h>

#include <utility>

#include <rondo/electrodes.hpp>

#include "app_api/grid/host_copy.hpp"

namespace rondo {

Electrodes::Electrodes(const Grid& grid, std::vector<ElectrodeSpec> specs) : specs_(std::move(specs)) {
  if (specs_.empty()) return;
  const detail::HostCopy marks(marks_.emplace(grid, "electrodes").view());
  const Box nodes = grid.nodes();
  std::vector<std::int64_t> counts(specs_.size());
  for (std::int64_t i = 0; i < nodes.size(); ++i) {
    const Vec3 position = grid.geometry().position(nodes.at(i));
    std::size_t mark = specs_.size();
    while (mark > 0 && specs_[mark - 1].inside(position) <= 0) --mark;
    marks(nodes.at(i)) = static_cast<float>(mark);
    if (mark > 0) ++counts[mark - 1];
  }
  marks.write_back();
  marks_->fill_halo();

  grid.ranks().allreduce(counts, counts);
  const Vec3 spacing = grid.geometry().spacing();
  for (std::size_t number = 0; number < specs_.size(); ++number) {
    if (counts[number] > 0) continue;
    throw InputError(fmt::format(
        "electrode.{}.inside holds at no node of its own: the electrode lies outside the domain, inside a later one, "
        "or between nodes, which are {:g}, {:g} and {:g} m apart",
        specs_[number].name, spacing.x, spacing.y, spacing.z));
  }
}

ElectrodeView Electrodes::view() const {
  if (!marks_) return {};
  const Geometry& geometry = marks_->grid().geometry();
  detail::ElectrodeMarks marks{marks_->view(), geometry.lo(), {}, static_cast<int>(specs_.size())};
  for (int axis = 0; axis < 3; ++axis) {
    marks.inverse_spacing[axis] = geometry.resolved(axis) ? 1 / geometry.spacing()[axis] : 0;
  }
  return ElectrodeView(marks);
}

}  // namespace rondo
