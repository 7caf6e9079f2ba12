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

std::array<LineKind, 3> line_kinds(const FftDomain& domain, bool is_real) {
  const Geometry& geometry = domain.geometry;
  std::array kinds{LineKind::complex, LineKind::complex, LineKind::complex};
  for (int axis = 0; axis < 3; ++axis) {
    if (geometry.has_walls(axis)) {
      kinds[axis] = kind_between_walls(domain.ends[axis], axis);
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
                  .is_periodic = !geometry.has_walls(axis),
                  .lacks_first_mode = kind == LineKind::sine};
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

/// Makes a step's function of one that takes a single patch on each side.
template <class Real, class Run>
auto on_single_patches(Run run) {
  return [run](Direction direction, const Box& box, const StepArrays<Real>& arrays) {
    run(direction, box, arrays.from[0], arrays.to[0]);
  };
}

template <class Real>
TransformStep<Real> widening_step() {
  return {.run = on_single_patches<Real>([](Direction, auto... arguments) { change_width<Real>(arguments...); }),
          .result_width = 2};
}

}  // namespace

template <class Real>
FftPlan<Real>::FftPlan(Grid grid, const FftDomain& domain, bool of_real_field)
    : grid_(std::move(grid)),
      token_(GridState::of(grid_).transform_token),
      modes_(modes_of(domain.geometry, line_kinds(domain, of_real_field), of_real_field)),
      nodes_{{}, grid_.geometry().cells()} {
  const Geometry& geometry = domain.geometry;
  if (geometry.cells() == grid_.geometry().cells()) long_line_ = FourStepLine<Real>::of(geometry, of_real_field);
  const std::array kinds = line_kinds(domain, of_real_field);
  for (int axis = 0; axis < 3 && !long_line_; ++axis) {
    if (!geometry.resolved(axis)) continue;
    const StoredNodes stored{domain.origin[axis], grid_.geometry().nodes()[axis]};
    nodes_.hi[axis] = lines_.emplace_back(kinds[axis], axis, geometry.cells(), stored).values();
  }
  follow_grid();
}

template <class Real>
const Distribution& FftPlan<Real>::fix_modes() {
  follow_grid();
  mode_boxes_ = distribution_.boxes;
  return distribution_;
}

template <class Real>
void FftPlan<Real>::follow_grid() {
  if (std::exchange(moves_planned_for_, grid_.moves()) == grid_.moves()) return;
  distribution_ = {.whole = nodes_, .boxes = {}, .width = modes_.is_of_real_field() ? 1 : 2};
  for (const Box& cells : grid_.subdomains()) {
    distribution_.boxes.push_back(intersection(nodes_of(cells, grid_.geometry()), nodes_));
  }
  transposes_.clear();
  return_transpose_.reset();
  passes_ = {{own_box(), distribution_.width}};

  if (long_line_) add_long_line();
  for (std::size_t i = 0; i < lines_.size(); ++i) add_axis(i);
  if (!mode_boxes_.empty() && mode_boxes_ != distribution_.boxes) add_transpose(mode_boxes_);
  spectrum_pass_ = passes_.back();
  if (!has_real_amplitudes()) return;
  spectrum_pass_->has_steps() ? spectrum_pass_->widen_result() : spectrum_pass_->add(widening_step<Real>());
}

template <class Real>
void FftPlan<Real>::add_axis(std::size_t number) {
  const LineTransform<Real>& lines = lines_[number];
  const int axis = lines.axis();
  std::vector<Box> boxes = distribution_.boxes;
  if (number + 1 == lines_.size() && !mode_boxes_.empty()) {
    boxes = mode_boxes_;
    for (Box& box : boxes) box = box.empty() ? Box{} : box.with(axis, 0, lines.values());
  } else if (!distribution_.has_whole_lines(axis)) {
    boxes = slabs_or_pencils(distribution_.whole, axis, grid_.ranks().size());
  }
  // The first two axes share a pass if a plane of them stays in some cache.
  constexpr std::int64_t largest_plane = 640 * 640;
  const std::int64_t plane = std::int64_t{distribution_.whole.extent(lines_[0].axis())} * lines.modes();
  const bool may_share_pass = number == 0 || (number == 1 && plane <= largest_plane);
  if (boxes != distribution_.boxes || !may_share_pass) add_transpose(std::move(boxes));
  add_lines(lines);
}

template <class Real>
void FftPlan<Real>::add_transpose(std::vector<Box> targets) {
  const auto transpose = [&] {
    return Transpose{{GridState::of(grid_).peers, distribution_.boxes, targets}, distribution_.width};
  };
  transposes_.push_back(transpose());
  return_transpose_ = transpose();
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
            .can_reach = std::bind_front(&LineTransform<Real>::can_reach, &lines)});
}

template <class Real>
void FftPlan<Real>::add_long_line() {
  const FourStepLine<Real>& line = *long_line_;
  const int ranks = grid_.ranks().size();
  const std::vector<Box> rows = cut(line.table(), {1, ranks, 1});
  const std::vector<Box> columns = cut(line.table(), {ranks, 1, 1});
  const auto step_of_line = [&](auto member) { return on_single_patches<Real>(std::bind_front(member, &line)); };

  add_transpose(line.values_in(rows));
  add_step({.run = step_of_line(&FourStepLine<Real>::tabulate),
            .result = std::bind_front(&FourStepLine<Real>::rows_of, &line),
            .result_width = distribution_.width,
            .spans = {true, true, true}});
  add_transpose(columns);
  if (distribution_.width == 1) add_step(widening_step<Real>());
  add_lines(line.columns());
  add_step({.run = step_of_line(&FourStepLine<Real>::twiddle), .result_width = 2});
  add_transpose(rows);
  add_lines(line.rows());
  add_transpose(columns);
  add_step({.run = step_of_line(&FourStepLine<Real>::unfold),
            .result = std::bind_front(&FourStepLine<Real>::modes_in, &line),
            .result_width = 2,
            .spans = {false, true, false}});
}

template <class Real>
auto FftPlan<Real>::pass_calls(Direction direction) -> std::vector<PassCall> {
  follow_grid();
  const bool forward = direction == Direction::forward;
  const std::size_t last = transposes_.size();
  std::vector<PassCall> all;
  for (std::size_t nth = 0; nth <= last; ++nth) {
    const std::size_t number = forward ? nth : last - nth;
    all.push_back({.pass = number == last ? &*spectrum_pass_ : &passes_[number],
                   .route = {direction},
                   .transpose = nth == last ? nullptr : &transposes_[forward ? number : number - 1],
                   .transpose_direction = direction});
  }
  return all;
}

template <class Real>
void FftPlan<Real>::run_after(PendingRedistribution<Real>& transpose, const PassCall& pass_call,
                              const std::vector<Pieces<Real>>& to) {
  const PatchList<Real> own = transpose.arrivals(0);
  const auto is_own = [&](const Box& input) {
    return std::ranges::any_of(own,
                               [&](const PatchOf<Real>& piece) { return intersection(piece.box(), input) == input; });
  };
  // The sheets that lie in this rank's own piece go first, while the other pieces are on their way.
  for (std::size_t i = 0; i < to.size(); ++i) {
    pass_call.pass->run(pass_call.route, transpose.arrivals(i), to[i].patches, sheets_, [&](const Box& input) {
      if (is_own(input)) transpose.progress();
      return is_own(input);
    });
  }
  transpose.wait();
  for (std::size_t i = 0; i < to.size(); ++i) {
    pass_call.pass->run(pass_call.route, transpose.arrivals(i), to[i].patches, sheets_, std::not_fn(is_own));
  }
  transpose.finish();
}

template <class Real>
void FftPlan<Real>::run(const std::vector<PassCall>& passes, Patches<Real> from, Patches<Real> to,
                        const CollectiveCall& call) {
  // Returns where a pass leaves its results.
  const auto results_of = [&](const PassCall& pass_call) {
    if (pass_call.transpose != nullptr) {
      return pass_call.transpose->plan.template input_buffers<Real>(pass_call.transpose_direction, to.size(),
                                                                    pass_call.transpose->width);
    }
    std::vector<Pieces<Real>> results;
    for (const PatchOf<Real>& patch : to) results.push_back({patch.width, {patch}});
    return results;
  };

  // A first or last pass without steps is left out, since its transpose can read or write the arrays themselves.
  const PassCall& first = passes.front();
  std::vector<Pieces<Real>> data;
  if (first.transpose != nullptr && !first.pass->has_steps()) {
    data = first.transpose->plan.pieces_of(first.transpose_direction, from);
  } else {
    data = results_of(first);
    for (std::size_t i = 0; i < from.size(); ++i) {
      first.pass->run(first.route, from.subspan(i, 1), data[i].patches, sheets_, [](const Box&) { return true; });
    }
  }
  for (std::size_t nth = 1; nth < passes.size(); ++nth) {
    const PassCall& before = passes[nth - 1];
    const PassCall& pass_call = passes[nth];
    const bool ends_here = pass_call.transpose == nullptr && !pass_call.pass->has_steps();
    PendingRedistribution<Real> transpose(before.transpose->plan, before.transpose_direction, std::move(data),
                                          ends_here ? to : Patches<Real>(), call);
    data = results_of(pass_call);
    ends_here ? transpose.finish() : run_after(transpose, pass_call, data);
  }
}

template <class Real>
void FftPlan<Real>::clear_high_conductors(Patches<Real> fields) const {
  const Box own = grid_.nodes();
  for (const PatchOf<Real>& field : fields) {
    for (int axis = 0; axis < 3; ++axis) {
      clear_region(field, intersection(own, own.with(axis, nodes_.hi[axis], nodes_.hi[axis] + 1)));
    }
  }
}

template <class Real>
void FftPlan<Real>::forward(Patches<Real> fields, Patches<Real> amplitudes, const CollectiveCall& call) {
  run(pass_calls(Direction::forward), fields, amplitudes, call);
}

template <class Real>
void FftPlan<Real>::backward(Patches<Real> amplitudes, Patches<Real> fields, const CollectiveCall& call) {
  run(pass_calls(Direction::backward), amplitudes, fields, call);
  clear_high_conductors(fields);
}

template <class Real>
void FftPlan<Real>::filter(Patches<Real> fields, const Multiply<Real>& multiply, const CollectiveCall& call) {
  std::vector<PassCall> all = pass_calls(Direction::forward);
  const std::vector<PassCall> back = pass_calls(Direction::backward);
  all.back() = {.pass = &passes_.back(),
                .route = {Direction::forward, &multiply},
                .transpose = return_transpose_ ? &*return_transpose_ : nullptr,
                .transpose_direction = Direction::backward};
  all.insert(all.end(), back.begin() + 1, back.end());
  run(all, fields, fields, call);
  clear_high_conductors(fields);
}

template class FftPlan<float>;
template class FftPlan<double>;

}  // namespace rondo::detail
