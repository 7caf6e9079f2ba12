#pragma once

#include <vector>

#include <rondo/grid.hpp>

#include "app_api/spectral/line_kernel.hpp"

namespace rondo::detail {

/// Transforms the lines of an array along one axis. They are copied into the cache a few at a time, so a stride costs
/// little. The forward transform normalises.
template <class Real>
class LineTransform {
 public:
  /// `cells` are those of all ranks.
  LineTransform(LineKind kind, int axis, Index3 cells);

  LineKind kind() const { return kind_; }
  int axis() const { return axis_; }
  /// The lengths of a line before and after the forward transform.
  int values() const { return cells_ + (kind_ == LineKind::cosine || kind_ == LineKind::quarter_sine ? 1 : 0); }
  int modes() const { return kind_ == LineKind::real ? cells_ / 2 + 1 : cells_ + (kind_ == LineKind::cosine ? 1 : 0); }

  /// Of the lines that cross the box. The two may be one array if lines keep their length and width.
  void run(Direction direction, const Box& box, const PatchOf<Real>& from, const PatchOf<Real>& to) const;

 private:
  bool is_between_walls() const { return kind_ != LineKind::complex && kind_ != LineKind::real; }

  LineKind kind_;
  int axis_;
  int cells_;
  LineKernel<Real> kernel_;
  /// One for each thread.
  std::vector<typename LineKernel<Real>::Workspace> workspaces_;
};

}  // namespace rondo::detail
