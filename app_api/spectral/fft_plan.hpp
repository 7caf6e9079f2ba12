#pragma once

#include <memory>
#include <optional>
#include <vector>

#include <rondo/modes.hpp>

#include "app_api/array/transfer.hpp"
#include "app_api/spectral/distribution.hpp"
#include "app_api/spectral/four_step_line.hpp"
#include "app_api/spectral/line_transform.hpp"
#include "app_api/spectral/pass.hpp"

namespace rondo::detail {

/// A transform as a chain of passes with a transpose between each two. The inverse walks the chain back.
/// The axes always go in the order x, y, z, so how the data is shared out changes the moves and never the arithmetic.
template <class Real>
class FftPlan {
 public:
  FftPlan(Grid grid, const std::array<Ends, 3>& ends, bool of_real_field);

  /// Makes the chain for the grid's present boxes. Unless `mode_boxes` is empty, the modes end up in those.
  void chain(std::span<const Box> mode_boxes);

  const Modes& modes() const { return modes_; }
  const Distribution& mode_distribution() const { return distribution_; }
  /// Room for the amplitudes of a batch, valid until it is asked for a larger one.
  std::vector<PatchOf<Real>> own_amplitudes(std::size_t count);

  /// Amplitudes may be complex where those of the layout are real.
  void forward(Patches<Real> fields, Patches<Real> amplitudes);
  void backward(Patches<Real> amplitudes, Patches<Real> fields);

 private:
  const Box& own_box() const { return distribution_.boxes[grid_.ranks().rank()]; }
  void run(Direction direction, Patches<Real> from, Patches<Real> to);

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
  std::vector<Transpose<Real>> transposes_;
  typename Pass<Real>::Sheets sheets_;
  Storage<Real> amplitudes_;
};

}  // namespace rondo::detail
