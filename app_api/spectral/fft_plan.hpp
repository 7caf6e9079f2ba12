#pragma once

#include <functional>
#include <optional>
#include <vector>

#include <rondo/modes.hpp>

#include "app_api/grid/exchange.hpp"
#include "app_api/spectral/layout.hpp"
#include "app_api/spectral/line_transform.hpp"
#include "app_api/spectral/long_line.hpp"

namespace rondo::detail {

/// A transform as a chain of stages that move the data or transform its lines. The inverse walks the chain back.
/// The axes always go in the order x, y, z, so how the data is shared out changes the moves and never the arithmetic.
template <class Real>
class FftPlan {
 public:
  FftPlan(Grid grid, const std::array<Ends, 3>& ends, bool of_real_field);

  /// Makes the chain for the grid's present boxes. Unless `mode_boxes` is empty, the modes end up in those.
  void chain(std::span<const Box> mode_boxes);

  const Modes& modes() const { return modes_; }
  const Layout& mode_layout() const { return layout_; }
  /// Room for the amplitudes of a batch inside the work arrays, valid until the next transform of another batch.
  std::vector<PatchOf<Real>> own_amplitudes(std::size_t count) { return work(stages_.back(), count); }

  /// Amplitudes may be complex where those of the layout are real.
  void forward(Patches<Real> fields, Patches<Real> amplitudes);
  void backward(Patches<Real> amplitudes, Patches<Real> fields);

 private:
  using Run = std::function<void(Patches<Real> from, Patches<Real> to)>;
  enum class Place { same_array, other_array };

  struct Stage {
    Run forward;
    Run backward;
    /// This rank's part of the result, and which of the two work arrays holds it.
    Box box;
    int width;
    int array;
  };

  const Box& own_box() const { return layout_.boxes[grid_.ranks().rank()]; }
  std::vector<PatchOf<Real>> work(const Stage& stage, std::size_t count);

  /// Each of these changes `layout_` to that of its result. `add_stage` expects that to have been done.
  void add_stage(Place place, Run forward, Run backward);
  void add_move(std::vector<Box> targets);
  void add_lines(const LineTransform<Real>& lines);
  void add_long_line();

  Grid grid_;
  Modes modes_;
  /// The nodes that the transform reads and writes. Those of the field beyond them lie on conductors.
  Box nodes_;
  std::vector<LineTransform<Real>> lines_;
  std::optional<LongLine<Real>> long_line_;

  Layout layout_;
  std::vector<Stage> stages_;
  std::array<Storage<Real>, 2> arrays_;
};

}  // namespace rondo::detail
