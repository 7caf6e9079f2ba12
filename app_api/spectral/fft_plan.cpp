#include "app_api/spectral/fft_plan.hpp"

#include <fmt/format.h>

#include <limits>
#include <numbers>
#include <utility>

#include "app_api/grid/decomposition.hpp"
#include "app_api/grid/grid_keys.hpp"

namespace rondo::detail {
namespace {

LineKind kind_between_walls(const Ends& ends, int axis) {
  for (const Boundary end : {ends.lo, ends.hi}) {
    if (end != Boundary::open && end != Boundary::periodic) continue;
    throw Error(fmt::format("an Fft needs conductor or neumann at both ends of {}, where its grid has walls",
                            axis_names[axis]));
  }
  if (ends.lo == Boundary::neumann) return ends.hi == Boundary::neumann ? LineKind::cosine : LineKind::quarter_cosine;
  return ends.hi == Boundary::neumann ? LineKind::quarter_sine : LineKind::sine;
}

std::array<LineKind, 3> line_kinds(const Geometry& geometry, const std::array<Ends, 3>& ends, bool is_real) {
  std::array kinds{LineKind::complex, LineKind::complex, LineKind::complex};
  for (int axis = 0; axis < 3; ++axis) {
    if (geometry.has_walls(axis)) {
      kinds[axis] = kind_between_walls(ends[axis], axis);
    } else if (geometry.resolved(axis) && std::exchange(is_real, false)) {
      kinds[axis] = LineKind::real;
    }
  }
  return kinds;
}

Modes modes_of(const Geometry& geometry, const std::array<LineKind, 3>& kinds, bool of_real_field) {
  Kokkos::Array<Modes::Axis, 3> axes;
  for (int axis = 0; axis < 3; ++axis) {
    const LineKind kind = kinds[axis];
    const int period = geometry.cells()[axis] * (geometry.has_walls(axis) ? 2 : 1);
    axes[axis] = {.period = period,
                  .wavenumber = 2 * std::numbers::pi / (period * geometry.spacing()[axis]),
                  .offset = kind == LineKind::quarter_sine || kind == LineKind::quarter_cosine ? 0.5 : 0,
                  .is_folded = kind != LineKind::complex,
                  .is_periodic = !geometry.has_walls(axis)};
  }
  return {axes, of_real_field};
}

/// Whole lines along `axis`. Cutting a later axis costs a further transpose, so slabs win until they leave too many
/// ranks idle, and then pencils do.
std::vector<Box> slabs_or_pencils(const Box& whole, int axis, int ranks) {
  const auto cost = [&](Index3 blocks) {
    if (blocks[axis] > 1) return std::numeric_limits<double>::infinity();
    double transposes = 1;
    for (int later = axis + 1; later < 3; ++later) transposes += blocks[later] > 1 ? 1 : 0;
    return transposes * static_cast<double>(Box{{}, largest_block(whole, blocks)}.size());
  };
  return cut(whole, cheapest_blocks(ranks, cost));
}

/// Copies real parts between a real and a complex array over one box. Imaginary parts become zero.
template <class Real>
void change_width(Patches<Real> from, Patches<Real> to) {
  for (std::size_t i = 0; i < to.size(); ++i) {
    const PatchOf<Real> source = from[i];
    const PatchOf<Real> target = to[i];
    Kokkos::parallel_for(
        "change width", Range(0, target.box.size()), KOKKOS_LAMBDA(std::int64_t place) {
          target.data[(place + 1) * target.width - 1] = 0;
          target.data[place * target.width] = source.data[place * source.width];
        });
  }
}

template <class Real>
void clear_region(const PatchOf<Real>& patch, const Box& region) {
  for_each_index(
      "clear walls", region, KOKKOS_LAMBDA(Index3 node) {
        for (int part = 0; part < patch.width; ++part) patch.data[patch.box.offset(node) * patch.width + part] = 0;
      });
}

/// Makes a stage that takes a batch out of one that takes a single array.
template <class Real, class Run>
auto for_each_patch(Run run) {
  return [run](Patches<Real> from, Patches<Real> to) {
    for (std::size_t i = 0; i < to.size(); ++i) run(from[i], to[i]);
  };
}

}  // namespace

template <class Real>
FftPlan<Real>::FftPlan(Grid grid, const std::array<Ends, 3>& ends, bool of_real_field)
    : grid_(std::move(grid)),
      modes_(modes_of(grid_.geometry(), line_kinds(grid_.geometry(), ends, of_real_field), of_real_field)),
      nodes_{{}, grid_.geometry().cells()} {
  const Geometry& geometry = grid_.geometry();
  long_line_ = LongLine<Real>::of(geometry, of_real_field);
  const std::array kinds = line_kinds(geometry, ends, of_real_field);
  for (int axis = 0; axis < 3 && !long_line_; ++axis) {
    if (!geometry.resolved(axis)) continue;
    nodes_.hi[axis] = lines_.emplace_back(kinds[axis], axis, geometry.cells()).values();
  }
  chain({});
}

template <class Real>
void FftPlan<Real>::chain(std::span<const Box> mode_boxes) {
  stages_.clear();
  layout_ = {.whole = nodes_, .boxes = {}, .width = modes_.is_of_real_field() ? 1 : 2};
  for (const Box& cells : grid_.subdomains()) {
    layout_.boxes.push_back(intersection(nodes_of(cells, grid_.geometry()), nodes_));
  }

  if (long_line_) add_long_line();
  for (const LineTransform<Real>& lines : lines_) {
    if (!layout_.has_whole_lines(lines.axis())) {
      add_move(slabs_or_pencils(layout_.whole, lines.axis(), grid_.ranks().size()));
    }
    add_lines(lines);
  }
  if (stages_.empty()) add_move(layout_.boxes);
  if (!mode_boxes.empty() && !std::ranges::equal(mode_boxes, layout_.boxes)) {
    add_move({mode_boxes.begin(), mode_boxes.end()});
  }
}

template <class Real>
void FftPlan<Real>::add_stage(Place place, Run forward, Run backward) {
  const int array = stages_.empty() ? 0 : stages_.back().array ^ (place == Place::other_array ? 1 : 0);
  stages_.push_back({std::move(forward), std::move(backward), own_box(), layout_.width, array});
}

template <class Real>
void FftPlan<Real>::add_move(std::vector<Box> targets) {
  const std::vector<Box> sources = std::exchange(layout_.boxes, std::move(targets));
  const auto mover = [&](std::span<const Box> before, std::span<const Box> after) {
    return [exchange = std::make_shared<Exchange>(grid_.ranks(), before, after)](Patches<Real> from, Patches<Real> to) {
      exchange->run<Real>(from, to);
    };
  };
  add_stage(Place::other_array, mover(sources, layout_.boxes), mover(layout_.boxes, sources));
}

template <class Real>
void FftPlan<Real>::add_lines(const LineTransform<Real>& lines) {
  const Box box = own_box();
  layout_.resize(lines.axis(), lines.modes());
  const bool widens = lines.kind() == LineKind::real;
  if (widens) layout_.width = 2;
  add_stage(widens || lines.modes() != lines.values() ? Place::other_array : Place::same_array,
            for_each_patch<Real>([&lines, box](const auto& from, const auto& to) { lines.forward(box, from, to); }),
            for_each_patch<Real>([&lines, box](const auto& from, const auto& to) { lines.backward(box, from, to); }));
}

template <class Real>
void FftPlan<Real>::add_long_line() {
  const LongLine<Real>& line = *long_line_;
  const int ranks = grid_.ranks().size();
  const std::vector<Box> rows = cut(line.table(), {1, ranks, 1});
  const std::vector<Box> columns = cut(line.table(), {ranks, 1, 1});
  const auto rename = [](Patches<Real>, Patches<Real>) {};

  add_move(line.values_in(rows));
  layout_ = {line.table(), rows, layout_.width};
  add_stage(Place::same_array, rename, rename);
  add_move(columns);
  if (std::exchange(layout_.width, 2) == 1) add_stage(Place::other_array, change_width<Real>, change_width<Real>);
  add_lines(line.columns());
  add_stage(Place::same_array, for_each_patch<Real>([&line](const auto&, const auto& to) { line.twiddle(to, -1); }),
            for_each_patch<Real>([&line](const auto&, const auto& to) { line.twiddle(to, 1); }));
  add_move(rows);
  add_lines(line.rows());
  add_move(columns);
  layout_ = {line.modes(), line.modes_in(columns), 2};
  add_stage(Place::other_array,
            for_each_patch<Real>([&line](const auto& from, const auto& to) { line.unfold(from, to); }),
            for_each_patch<Real>([&line](const auto& from, const auto& to) { line.fold(from, to); }));
}

template <class Real>
std::vector<PatchOf<Real>> FftPlan<Real>::work(const Stage& stage, std::size_t count) {
  // Each member of a batch keeps one part of an array through all stages, which lets a stage work in place.
  std::int64_t part = 0;
  for (const Stage& other : stages_) {
    if (other.array == stage.array) part = std::max(part, other.box.size() * other.width);
  }
  part += part % 2;
  Storage<Real>& array = arrays_[stage.array];
  if (array.size() < part * count) {
    array = {};
    array = allocate<Real>("transform", part * count);
  }
  std::vector<PatchOf<Real>> patches(count);
  for (std::size_t i = 0; i < count; ++i) patches[i] = {array.data() + i * part, stage.box, stage.width};
  return patches;
}

template <class Real>
void FftPlan<Real>::forward(Patches<Real> fields, Patches<Real> amplitudes) {
  if (fields.empty()) return;
  const bool widens = amplitudes[0].width != layout_.width;
  std::vector data(fields.begin(), fields.end());
  for (const Stage& stage : stages_) {
    const bool is_last = &stage == &stages_.back() && !widens;
    std::vector result = is_last ? std::vector(amplitudes.begin(), amplitudes.end()) : work(stage, data.size());
    stage.forward(data, result);
    data = std::move(result);
  }
  if (widens) change_width<Real>(data, amplitudes);
}

template <class Real>
void FftPlan<Real>::backward(Patches<Real> amplitudes, Patches<Real> fields) {
  if (fields.empty()) return;
  std::vector data(amplitudes.begin(), amplitudes.end());
  if (amplitudes[0].width != layout_.width) {
    data = own_amplitudes(fields.size());
    change_width<Real>(amplitudes, data);
  }
  for (std::size_t i = stages_.size(); i-- > 0;) {
    std::vector result = i == 0 ? std::vector(fields.begin(), fields.end()) : work(stages_[i - 1], data.size());
    stages_[i].backward(data, result);
    data = std::move(result);
  }

  const Box own = grid_.nodes();
  for (const PatchOf<Real>& field : fields) {
    for (int axis = 0; axis < 3; ++axis) {
      clear_region(field, intersection(own, own.with(axis, nodes_.hi[axis], nodes_.hi[axis] + 1)));
    }
  }
}

template class FftPlan<float>;
template class FftPlan<double>;

}  // namespace rondo::detail
