#include "app_api/spectral/pass.hpp"

#include <algorithm>
#include <utility>

#include "app_api/array/host_copy.hpp"
#include "app_api/spectral/streaming.hpp"

namespace rondo::detail {
namespace {

/// Each thread gets this much of a sheet. Two such parts fit a second-level cache.
constexpr std::int64_t sheet_bytes = 256 << 10;
/// Main memory delivers rows that are shorter than this slowly.
constexpr int shortest_row_bytes = 1024;
/// A rank's share of a last-level cache keeps no more than this from one pass to the next.
constexpr std::int64_t most_cached_bytes = 4 << 20;

/// Returns the patch that has all of a box, if there is one.
template <class Real>
const PatchOf<Real>* holder_of(const Box& box, const PatchList<Real>& patch_list) {
  const auto holds = [&](const PatchOf<Real>& patch) { return intersection(patch.box(), box) == box; };
  const auto found = std::ranges::find_if(patch_list, holds);
  return found == patch_list.end() ? nullptr : &*found;
}

/// Returns a patch that has no memory yet.
template <class Real>
PatchOf<Real> shape_of(const Box& box, int width) {
  return {nullptr, Layout::padded(box, width * sizeof(Real)), width};
}

/// Returns where in the sheets a step leaves a result of this shape: over its input if that is there and has the same
/// shape.
template <class Real>
PatchOf<Real> place_in(typename Pass<Real>::Sheets& sheets, PatchOf<Real> shape, const PatchOf<Real>& input) {
  const bool is_in_a_sheet = input.data == sheets[0].data() || input.data == sheets[1].data();
  if (is_in_a_sheet && shape.box() == input.box() && shape.width == input.width) return input;
  Storage<Real>& free = sheets[input.data == sheets[0].data() ? 1 : 0];
  grow_to_hold(free, "sheet", std::max<std::int64_t>(shape.size(), 1));
  shape.data = free.data();
  return shape;
}

}  // namespace

template <class Real>
bool Pass<Real>::spans(int axis) const {
  return std::ranges::any_of(steps_, [&](const TransformStep<Real>& step) { return step.spans[axis]; });
}

template <class Real>
Box Pass<Real>::input_of(Box sheet, Direction direction) const {
  if (direction == Direction::forward) return sheet;
  for (const TransformStep<Real>& step : steps_) sheet = step.result(sheet);
  return sheet;
}

template <class Real>
Index3 Pass<Real>::sheet_extents() const {
  Index3 extents = box_.hi - box_.lo;
  if (!kernels_run_on_host || steps_.empty()) return extents;
  const int threads = Kokkos::DefaultExecutionSpace().concurrency();
  const int index_bytes = width_ * sizeof(Real);
  // Threads share a sheet out along the slowest axis that they can, and then keep their parts through all the steps.
  int grain = threads;
  for (int axis = 2; axis >= 0; --axis) {
    if (spans(axis)) continue;
    const std::int64_t layer_bytes = Box{{}, extents}.size() / extents[axis] * index_bytes;
    const int least = std::exchange(grain, 1) * (axis == 0 ? shortest_row_bytes / index_bytes : 1);
    const std::int64_t layers = std::max<std::int64_t>(sheet_bytes * threads / layer_bytes / least, 1) * least;
    // A small rest is not worth a sheet of its own.
    if (layers + least / 2 < extents[axis]) extents[axis] = static_cast<int>(layers);
  }
  return extents;
}

template <class Real>
void Pass<Real>::run(Direction direction, const PatchList<Real>& from, const PatchList<Real>& to, Sheets& sheets,
                     const std::function<bool(const Box&)>& chosen) const {
  if (box_.empty()) return;
  const Index3 extents = sheet_extents();
  for (int z = box_.lo.z; z < box_.hi.z; z += extents.z) {
    for (int y = box_.lo.y; y < box_.hi.y; y += extents.y) {
      for (int x = box_.lo.x; x < box_.hi.x; x += extents.x) {
        const Box sheet = intersection(box_, {{x, y, z}, Index3{x, y, z} + extents});
        if (chosen(input_of(sheet, direction))) run_on(sheet, direction, from, to, sheets);
      }
    }
  }
}

template <class Real>
void Pass<Real>::run_on(const Box& sheet, Direction direction, const PatchList<Real>& from, const PatchList<Real>& to,
                        Sheets& sheets) const {
  // The stages are the shapes of the data before each step, and after the last.
  std::vector<PatchOf<Real>> stages{shape_of<Real>(sheet, width_)};
  for (const TransformStep<Real>& step : steps_)
    stages.push_back(shape_of<Real>(step.result(stages.back().box()), step.result_width));
  const bool forward = direction == Direction::forward;
  const std::size_t count = steps_.size();
  const auto stage = [&](std::size_t nth) { return stages[forward ? nth : count - nth]; };
  const auto step_number = [&](std::size_t nth) { return forward ? nth : count - 1 - nth; };

  const PatchOf<Real>* source = holder_of(stage(0).box(), from);
  const bool reads_source = source != nullptr && (count == 0 || steps_[step_number(0)].streams);
  const PatchOf<Real>* target = holder_of(stage(count).box(), to);
  const bool writes_target = target != nullptr && count > 0 && steps_[step_number(count - 1)].streams;

  const bool exceeds_caches =
      kernels_run_on_host && box_.size() * width_ * std::int64_t{sizeof(Real)} > most_cached_bytes;
  PatchOf<Real> data = reads_source ? *source : place_in(sheets, stage(0), {.width = 0});
  if (!reads_source) {
    for (const PatchOf<Real>& patch : from) {
      const Box region = intersection(patch.box(), data.box());
      exceeds_caches ? stream_in(patch, data, region) : copy_box(patch, data, region);
    }
  }
  for (std::size_t nth = 0; nth < count; ++nth) {
    const PatchOf<Real> result = writes_target && nth + 1 == count ? *target : place_in(sheets, stage(nth + 1), data);
    steps_[step_number(nth)].run(direction, stages[step_number(nth)].box(), data, result);
    data = result;
  }
  if (writes_target) return;
  for (const PatchOf<Real>& patch : to) {
    const Box region = intersection(patch.box(), stage(count).box());
    exceeds_caches ? stream_out(data, patch, region) : copy_box(data, patch, region);
  }
}

template class Pass<float>;
template class Pass<double>;

}  // namespace rondo::detail
