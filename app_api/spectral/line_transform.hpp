#pragma once

#include <memory>

#include <rondo/grid.hpp>

#include "app_api/spectral/line_kind.hpp"

namespace rondo::detail {

/// Transforms the lines of an array along one axis: by FFTW in lines_on_host.cpp, or by cuFFT in lines_on_cuda.cpp.
template <class Real>
class LineTransform {
 public:
  /// `cells` are those of all ranks.
  LineTransform(LineKind kind, int axis, Index3 cells);

  LineKind kind() const { return kind_; }
  bool is_between_walls() const { return kind_ != LineKind::complex && kind_ != LineKind::real; }
  int axis() const { return axis_; }
  int cells() const { return cells_; }
  /// These are the lengths of a line before and after the forward transform.
  int values() const { return cells_ + (kind_ == LineKind::cosine || kind_ == LineKind::quarter_sine ? 1 : 0); }
  int modes() const { return kind_ == LineKind::real ? cells_ / 2 + 1 : cells_ + (kind_ == LineKind::cosine ? 1 : 0); }
  /// The forward transform normalises.
  double scale(Direction direction) const {
    return direction == Direction::forward ? (is_between_walls() ? 0.5 : 1.0) / cells_ : 1;
  }

  /// Transforms the lines that cross the box. The patches may be one array if lines keep their length and width.
  void run(Direction direction, const Box& box, const PatchOf<Real>& from, const PatchOf<Real>& to) const;

 private:
  struct Backend;

  LineKind kind_;
  int axis_;
  int cells_;
  std::shared_ptr<Backend> backend_;
};

}  // namespace rondo::detail
