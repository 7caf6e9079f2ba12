#pragma once

#include <memory>
#include <optional>
#include <vector>

#include <rondo/modes.hpp>

#include "app_api/redistribute/redistribution.hpp"
#include "app_api/spectral/distribution.hpp"
#include "app_api/spectral/four_step_line.hpp"
#include "app_api/spectral/line_transform.hpp"
#include "app_api/spectral/pass.hpp"

namespace rondo::detail {

/// A transform as a chain of passes with a transpose between each two. The inverse walks the chain back.
/// A transpose copies nothing: the pass before it stores its results in the transpose's buffers, and the pass after it
/// loads its lines from there, or from the buffers of the other ranks.
/// The axes always go in the order x, y, z, so how the data is shared out changes the moves and never the arithmetic.
template <class Real>
class FftPlan {
 public:
  FftPlan(Grid grid, const std::array<Ends, 3>& ends, bool of_real_field);

  /// Makes the chain for the grid's present boxes. Unless `mode_boxes` is empty, the modes end up in those.
  void chain(std::span<const Box> mode_boxes);

  const Modes& modes() const { return modes_; }
  const Distribution& mode_distribution() const { return distribution_; }
  /// Returns room for the amplitudes of a batch, which lasts until a larger batch is asked for.
  std::vector<PatchOf<Real>> own_amplitudes(std::size_t count);

  /// Amplitudes may be complex where those of the layout are real.
  void forward(Patches<Real> fields, Patches<Real> amplitudes, const CollectiveCall& call);
  void backward(Patches<Real> amplitudes, Patches<Real> fields, const CollectiveCall& call);

 private:
  const Box& own_box() const { return distribution_.boxes[grid_.ranks().rank()]; }
  void run(Direction direction, Patches<Real> from, Patches<Real> to, const CollectiveCall& call);
  /// Runs a pass on what a transpose brings, and finishes the transpose.
  void run_after(PendingRedistribution<Real>& transpose, const Pass<Real>& pass, Direction direction,
                 const std::vector<Pieces<Real>>& to);

  // Each of these changes `distribution_` to that of its result.
  void add_transpose(std::vector<Box> targets);
  void add_step(TransformStep<Real> step);
  void add_lines(const LineTransform<Real>& lines);
  void add_long_line();

  Grid grid_;
  std::shared_ptr<const void> token_;
  Modes modes_;
  /// The nodes that the transform reads and writes. Those of the field beyond them lie on conductors.
  Box nodes_;
  std::vector<LineTransform<Real>> lines_;
  std::optional<FourStepLine<Real>> long_line_;

  Distribution distribution_;
  std::vector<Pass<Real>> passes_;
  std::vector<Redistribution> transposes_;
  /// The numbers for each index in each transpose.
  std::vector<int> transpose_widths_;
  typename Pass<Real>::Sheets sheets_;
  Storage<Real> amplitudes_;
};

}  // namespace rondo::detail
