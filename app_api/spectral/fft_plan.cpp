#include "app_api/spectral/fft_plan.hpp"

#include <fmt/format.h>

#include <limits>
#include <numbers>
#include <utility>

#include "app_api/grid/decomposition.hpp"
#include "app_api/grid/grid_keys.hpp"
#include "app_api/grid/grid_state.hpp"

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

/// Returns boxes with whole lines along `axis`. Cutting a later axis costs a further transpose, so slabs win until they
/// leave too many ranks idle, and then pencils do.
std::vector<Box> slabs_or_pencils(const Box& whole, int axis, int ranks) {
  const auto cost = [&](Index3 blocks) {
    if (blocks[axis] > 1) return std::numeric_limits<double>::infinity();
    double transposes = 1;
    for (int later = axis + 1; later < 3; ++later) transposes += blocks[later] > 1 ? 1 : 0;
    return transposes * static_cast<double>(Box{{}, largest_block(whole, blocks)}.size());
  };
  return cut(whole, cheapest_blocks(ranks, cost));
}

/// Copies real parts between a real and a complex array. Imaginary parts become zero.
template <class Real>
void change_width(const Box& box, const PatchOf<Real>& from, const PatchOf<Real>& to) {
  for_each_index(
      "change width", box, KOKKOS_LAMBDA(Index3 index) {
        Real* const target = to.at(index);
        target[to.width - 1] = 0;
        target[0] = *from.at(index);
      });
}

template <class Real>
void clear_region(const PatchOf<Real>& patch, const Box& region) {
  for_each_index(
      "clear walls", region, KOKKOS_LAMBDA(Index3 node) {
        for (int part = 0; part < patch.width; ++part) patch.at(node)[part] = 0;
      });
}

}  // namespace

template <class Real>
FftPlan<Real>::FftPlan(Grid grid, const std::array<Ends, 3>& ends, bool of_real_field)
    : grid_(std::move(grid)),
      token_(GridState::of(grid_).transform_token),
      modes_(modes_of(grid_.geometry(), line_kinds(grid_.geometry(), ends, of_real_field), of_real_field)),
      nodes_{{}, grid_.geometry().cells()} {
  const Geometry& geometry = grid_.geometry();
  long_line_ = FourStepLine<Real>::of(geometry, of_real_field);
  const std::array kinds = line_kinds(geometry, ends, of_real_field);
  for (int axis = 0; axis < 3 && !long_line_; ++axis) {
    if (!geometry.resolved(axis)) continue;
    nodes_.hi[axis] = lines_.emplace_back(kinds[axis], axis, geometry.cells()).values();
  }
  chain({});
}

template <class Real>
void FftPlan<Real>::chain(std::span<const Box> mode_boxes) {
  distribution_ = {.whole = nodes_, .boxes = {}, .width = modes_.is_of_real_field() ? 1 : 2};
  for (const Box& cells : grid_.subdomains()) {
    distribution_.boxes.push_back(intersection(nodes_of(cells, grid_.geometry()), nodes_));
  }
  transposes_.clear();
  transpose_widths_.clear();
  passes_ = {{own_box(), distribution_.width}};

  if (long_line_) add_long_line();
  for (const LineTransform<Real>& lines : lines_) {
    // Two axes share a pass only if a plane of them stays in some cache.
    constexpr std::int64_t largest_plane = 512 * 512;
    const bool shares_pass = lines.axis() == 1 && distribution_.whole.with(2, 0, 1).size() <= largest_plane;
    if (!distribution_.has_whole_lines(lines.axis())) {
      add_transpose(slabs_or_pencils(distribution_.whole, lines.axis(), grid_.ranks().size()));
    } else if (&lines != &lines_.front() && !shares_pass) {
      add_transpose(distribution_.boxes);
    }
    add_lines(lines);
  }
  if (!mode_boxes.empty() && !std::ranges::equal(mode_boxes, distribution_.boxes)) {
    add_transpose({mode_boxes.begin(), mode_boxes.end()});
  }
}

template <class Real>
void FftPlan<Real>::add_transpose(std::vector<Box> targets) {
  transposes_.emplace_back(GridState::of(grid_).peers, distribution_.boxes, targets);
  transpose_widths_.push_back(distribution_.width);
  distribution_.boxes = std::move(targets);
  passes_.emplace_back(own_box(), distribution_.width);
}

template <class Real>
void FftPlan<Real>::add_step(TransformStep<Real> step) {
  distribution_.whole = step.result(distribution_.whole);
  for (Box& box : distribution_.boxes) box = box.empty() ? Box{} : step.result(box);
  distribution_.width = step.result_width;
  passes_.back().add(std::move(step));
}

template <class Real>
void FftPlan<Real>::add_lines(const LineTransform<Real>& lines) {
  const int axis = lines.axis();
  add_step({.run = std::bind_front(&LineTransform<Real>::run, &lines),
            .result = [&lines](const Box& box) { return box.with(lines.axis(), 0, lines.modes()); },
            .result_width = lines.kind() == LineKind::real ? 2 : distribution_.width,
            .spans = {axis == 0, axis == 1, axis == 2},
            .streams = axis == 0});
}

template <class Real>
void FftPlan<Real>::add_long_line() {
  const FourStepLine<Real>& line = *long_line_;
  const int ranks = grid_.ranks().size();
  const std::vector<Box> rows = cut(line.table(), {1, ranks, 1});
  const std::vector<Box> columns = cut(line.table(), {ranks, 1, 1});

  add_transpose(line.values_in(rows));
  add_step({.run = std::bind_front(&FourStepLine<Real>::tabulate, &line),
            .result = std::bind_front(&FourStepLine<Real>::rows_of, &line),
            .result_width = distribution_.width,
            .spans = {true, true, true}});
  add_transpose(columns);
  if (distribution_.width == 1) {
    add_step({.run = [](Direction, auto... arguments) { change_width<Real>(arguments...); }, .result_width = 2});
  }
  add_lines(line.columns());
  add_step({.run = std::bind_front(&FourStepLine<Real>::twiddle, &line), .result_width = 2});
  add_transpose(rows);
  add_lines(line.rows());
  add_transpose(columns);
  add_step({.run = std::bind_front(&FourStepLine<Real>::unfold, &line),
            .result = std::bind_front(&FourStepLine<Real>::modes_in, &line),
            .result_width = 2,
            .spans = {false, true, false}});
}

template <class Real>
std::vector<PatchOf<Real>> FftPlan<Real>::own_amplitudes(std::size_t count) {
  const Layout layout = Layout::padded(own_box(), distribution_.width * sizeof(Real));
  const std::int64_t each = layout.size() * distribution_.width;
  grow_to_hold(amplitudes_, "amplitudes", each * static_cast<std::int64_t>(count));
  std::vector<PatchOf<Real>> patches(count);
  for (std::size_t i = 0; i < count; ++i) patches[i] = {amplitudes_.data() + i * each, layout, distribution_.width};
  return patches;
}

template <class Real>
void FftPlan<Real>::run_after(PendingRedistribution<Real>& transpose, const Pass<Real>& pass, Direction direction,
                              const std::vector<Pieces<Real>>& to) {
  const PatchList<Real> own = transpose.arrivals(0);
  const auto is_own = [&](const Box& input) {
    return std::ranges::any_of(own,
                               [&](const PatchOf<Real>& piece) { return intersection(piece.box(), input) == input; });
  };
  // The sheets that lie in this rank's own piece go first, while the other pieces are on their way.
  for (std::size_t i = 0; i < to.size(); ++i) {
    pass.run(direction, transpose.arrivals(i), to[i].patches, sheets_, [&](const Box& input) {
      if (is_own(input)) transpose.progress();
      return is_own(input);
    });
  }
  transpose.wait();
  for (std::size_t i = 0; i < to.size(); ++i) {
    pass.run(direction, transpose.arrivals(i), to[i].patches, sheets_, std::not_fn(is_own));
  }
  transpose.finish();
}

template <class Real>
void FftPlan<Real>::run(Direction direction, Patches<Real> from, Patches<Real> to, const CollectiveCall& call) {
  const bool forward = direction == Direction::forward;
  const std::size_t last = transposes_.size();
  const auto pass = [&](std::size_t nth) -> const Pass<Real>& { return passes_[forward ? nth : last - nth]; };
  const auto transpose_number = [&](std::size_t nth) { return forward ? nth : last - 1 - nth; };
  // Returns where a pass leaves its results.
  const auto results_of = [&](std::size_t nth) {
    std::vector<Pieces<Real>> results;
    if (nth < last) {
      const std::size_t number = transpose_number(nth);
      results = transposes_[number].template input_buffers<Real>(direction, to.size(), transpose_widths_[number]);
    } else {
      for (const PatchOf<Real>& patch : to) results.push_back({patch.width, {patch}});
    }
    return results;
  };

  // A first or last pass without steps is left out, since its transpose can read or write the arrays themselves.
  std::vector<Pieces<Real>> data;
  if (last > 0 && !pass(0).has_steps()) {
    data = transposes_[transpose_number(0)].pieces_of(direction, from);
  } else {
    data = results_of(0);
    for (std::size_t i = 0; i < from.size(); ++i) {
      pass(0).run(direction, {from[i]}, data[i].patches, sheets_, [](const Box&) { return true; });
    }
  }
  for (std::size_t nth = 1; nth <= last; ++nth) {
    const bool ends_here = nth == last && !pass(nth).has_steps();
    PendingRedistribution<Real> transpose(transposes_[transpose_number(nth - 1)], direction, std::move(data),
                                          ends_here ? to : Patches<Real>(), call);
    data = results_of(nth);
    ends_here ? transpose.finish() : run_after(transpose, pass(nth), direction, data);
  }
}

template <class Real>
void FftPlan<Real>::forward(Patches<Real> fields, Patches<Real> amplitudes, const CollectiveCall& call) {
  if (amplitudes[0].width == distribution_.width) return run(Direction::forward, fields, amplitudes, call);
  const std::vector narrow = own_amplitudes(fields.size());
  run(Direction::forward, fields, narrow, call);
  for (std::size_t i = 0; i < narrow.size(); ++i) change_width(own_box(), narrow[i], amplitudes[i]);
}

template <class Real>
void FftPlan<Real>::backward(Patches<Real> amplitudes, Patches<Real> fields, const CollectiveCall& call) {
  if (amplitudes[0].width == distribution_.width) {
    run(Direction::backward, amplitudes, fields, call);
  } else {
    const std::vector narrow = own_amplitudes(fields.size());
    for (std::size_t i = 0; i < narrow.size(); ++i) change_width(own_box(), amplitudes[i], narrow[i]);
    run(Direction::backward, narrow, fields, call);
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
