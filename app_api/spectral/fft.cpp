#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>
#include <utility>

#include <rondo/fft.hpp>

#include "app_api/grid/decomposition.hpp"
#include "app_api/grid/exchange.hpp"
#include "app_api/spectral/line_transform.hpp"

namespace rondo {
namespace {

using detail::LineTransform;

/// Whole lines along the first of the remaining axes. Cutting another of them costs a further transpose, so slabs win
/// until they leave too many ranks idle, and then pencils do.
std::vector<Box> slabs_or_pencils(const Box& whole, std::span<const int> remaining, int ranks) {
  const auto cost = [&](Index3 blocks) {
    if (blocks[remaining.front()] > 1) return std::numeric_limits<double>::infinity();
    const auto transposes = 1 + std::ranges::count_if(remaining, [&](int axis) { return blocks[axis] > 1; });
    return static_cast<double>(transposes * Box{{}, detail::largest_block(whole, blocks)}.size());
  };
  return detail::cut(whole, detail::cheapest_blocks(ranks, cost));
}

Storage<double> wavenumber_table(const Geometry& geometry, int axis, const Box& modes, Wavenumbers kind) {
  const int cells = geometry.cells()[axis];
  const double h = geometry.spacing()[axis];
  const Storage<double> table = allocate<double>("wavenumbers", modes.empty() ? 0 : modes.extent(axis));
  const auto host = Kokkos::create_mirror_view(table);
  for (int i = 0; i < host.extent_int(0); ++i) {
    const int mode = modes.lo[axis] + i;
    const int half_waves = geometry.has_walls(axis) ? mode : 2 * (mode > cells / 2 ? mode - cells : mode);
    const double k = std::numbers::pi * half_waves / (cells * h);
    host(i) = kind == Wavenumbers::exact ? k : 2 / h * std::sin(k * h / 2);
  }
  Kokkos::deep_copy(table, host);
  return table;
}

std::vector<detail::ModeBlock> split_at_nyquist(const Box& modes, const Geometry& geometry) {
  std::vector<detail::ModeBlock> blocks{{modes, {1, 1, 1}}};
  for (int axis = 0; axis < 3; ++axis) {
    const int cells = geometry.cells()[axis];
    if (geometry.has_walls(axis) || cells % 2 == 1) continue;
    const std::array edges{0, cells / 2, cells / 2 + 1, cells};
    for (const detail::ModeBlock& whole : std::exchange(blocks, {})) {
      for (int part = 0; part < 3; ++part) {
        const Box range = whole.modes.with(axis, edges[part], edges[part + 1]);
        blocks.push_back({intersection(whole.modes, range), whole.signs});
        if (part == 1) blocks.back().signs[axis] = 2;
      }
    }
  }
  return blocks;
}

void clear_walls(Field<double>& field) {
  const FieldView<double> values = field.view();
  for (const Box& wall : detail::walls_of(field.grid().nodes(), field.grid().geometry())) {
    for_each_index("clear walls", wall, KOKKOS_LAMBDA(Index3 node) { values(node) = 0; });
  }
}

}  // namespace

/// A transform is a chain of stages that move the data or transform its lines, and the inverse walks the chain back.
/// Axes whose lines are already whole go first, so a grid that is cut along one axis needs a single transpose.
class Fft::Plan {
 public:
  Plan(const Grid& grid, Wavenumbers wavenumbers) : grid_(grid) {
    const Geometry& geometry = grid.geometry();
    Layout layout{.whole = {{}, geometry.cells()}, .boxes = {}};
    std::vector<int> remaining;
    for (int axis = 0; axis < 3; ++axis) {
      if (geometry.has_walls(axis)) layout.whole.lo[axis] = 1;
      if (geometry.resolved(axis)) remaining.push_back(axis);
    }
    for (const Box& cells : grid.subdomains()) layout.boxes.push_back(intersection(cells, layout.whole));

    const auto is_whole = [&](int axis) { return layout.has_whole_lines(axis); };
    // The first move takes the data out of the field, even if no rank has to send any.
    if (remaining.empty() || std::ranges::any_of(remaining, is_whole)) add_move(layout, layout.boxes);
    while (!remaining.empty()) {
      if (std::ranges::none_of(remaining, is_whole)) {
        add_move(layout, slabs_or_pencils(layout.whole, remaining, grid.ranks().size()));
      }
      const auto next = std::ranges::find_if(remaining, is_whole);
      add_lines(layout, *next);
      remaining.erase(next);
    }

    for (int array = 0; array < 2; ++array) arrays_[array] = allocate<double>("transform", array_sizes_[array]);
    for (int axis = 0; axis < 3; ++axis) {
      wavenumbers_[axis] = wavenumber_table(geometry, axis, stages_.back().result.box, wavenumbers);
    }
    mode_blocks_ = split_at_nyquist(stages_.back().result.box, geometry);
  }

  const Grid& grid() const { return grid_; }
  std::span<const detail::ModeBlock> mode_blocks() const { return mode_blocks_; }
  bool has_phases() const { return stages_.back().result.width == 2; }

  detail::Spectrum forward(detail::Patch data) {
    for (Stage& stage : stages_) {
      const detail::Patch result = patch(stage.result);
      if (stage.lines) {
        stage.lines->forward(data, result);
      } else {
        stage.there->run(data, result);
      }
      data = result;
    }
    return {data, {wavenumbers_[0].data(), wavenumbers_[1].data(), wavenumbers_[2].data()}, normalisation_};
  }

  void backward(const detail::Patch& field) {
    for (std::size_t i = stages_.size(); i-- > 0;) {
      Stage& stage = stages_[i];
      const detail::Patch origin = i == 0 ? field : patch(stages_[i - 1].result);
      if (stage.lines) {
        stage.lines->backward(patch(stage.result), origin);
      } else {
        stage.back->run(patch(stage.result), origin);
      }
    }
  }

 private:
  /// How the data is shared out between two steps of a transform.
  struct Layout {
    Box whole;
    std::vector<Box> boxes;
    int width = 1;
    /// Which of the two work arrays holds it.
    int array = 0;

    bool has_whole_lines(int axis) const {
      return std::ranges::all_of(boxes,
                                 [&](const Box& box) { return box.empty() || box.extent(axis) == whole.extent(axis); });
    }

    void resize(int axis, int length) {
      whole.hi[axis] = length;
      for (Box& box : boxes) box = intersection(box, whole);
    }
  };

  /// This rank's part of a layout.
  struct Part {
    Box box;
    int width;
    int array;
  };

  struct Stage {
    Part result;
    std::optional<LineTransform> lines{};
    std::optional<detail::Exchange> there{};
    std::optional<detail::Exchange> back{};
  };

  detail::Patch patch(const Part& part) const { return {arrays_[part.array].data(), part.box, part.width}; }

  Stage& add_stage(const Layout& result) {
    const Box& box = result.boxes[grid_.ranks().rank()];
    array_sizes_[result.array] = std::max(array_sizes_[result.array], box.size() * result.width);
    return stages_.emplace_back(Stage{{box, result.width, result.array}});
  }

  void add_move(Layout& layout, std::vector<Box> targets) {
    const std::vector<Box> sources = std::exchange(layout.boxes, std::move(targets));
    layout.array ^= 1;
    Stage& stage = add_stage(layout);
    stage.there.emplace(grid_.ranks(), sources, layout.boxes);
    stage.back.emplace(grid_.ranks(), layout.boxes, sources);
  }

  void add_lines(Layout& layout, int axis) {
    const int cells = grid_.geometry().cells()[axis];
    const std::int64_t lines = layout.whole.size() / layout.whole.extent(axis);
    auto kind = LineTransform::Kind::complex;
    if (grid_.geometry().has_walls(axis)) {
      kind = LineTransform::Kind::sine;
    } else if (layout.width == 1) {
      kind = LineTransform::Kind::real;
      layout.resize(axis, cells / 2 + 1);
      layout.width = 2;
      layout.array ^= 1;
    }
    normalisation_ /= add_stage(layout).lines.emplace(kind, axis, cells, lines).growth();
  }

  Grid grid_;
  std::vector<Stage> stages_;
  std::array<std::int64_t, 2> array_sizes_{};
  std::array<Storage<double>, 2> arrays_;
  std::array<Storage<double>, 3> wavenumbers_;
  std::vector<detail::ModeBlock> mode_blocks_;
  double normalisation_ = 1;
};

Fft::Fft(const Grid& grid, Wavenumbers wavenumbers) : plan_(std::make_unique<Plan>(grid, wavenumbers)) {}
Fft::Fft(Fft&&) noexcept = default;
Fft& Fft::operator=(Fft&&) noexcept = default;
Fft::~Fft() = default;

detail::Spectrum Fft::forward(const Field<double>& field, bool needs_phases) {
  if (field.grid() != plan_->grid()) throw Error("the field " + field.name() + " is not on the grid of this Fft");
  if (needs_phases && !plan_->has_phases()) {
    throw Error("a complex multiplier cannot filter " + field.name() + ", since its grid has no periodic axis");
  }
  return plan_->forward(field.patch());
}

std::span<const detail::ModeBlock> Fft::mode_blocks() const { return plan_->mode_blocks(); }

void Fft::backward(Field<double>& field) {
  plan_->backward(field.patch());
  clear_walls(field);
}

}  // namespace rondo
