#pragma once

#include <optional>
#include <span>
#include <vector>

#include <rondo/modes.hpp>

#include "app_api/spectral/line_transform.hpp"

namespace rondo::detail {

/// A periodic 1-D transform in a form that ranks can share (Bailey's four steps). The line is written into a table, row
/// by row. Its columns are transformed, each entry is turned by a phase, and its rows are transformed. The table then
/// holds the modes column by column.
template <class Real>
class LongLine {
 public:
  /// Nothing unless the grid is one periodic line whose length has two factors and is worth the moves.
  static std::optional<LongLine> of(const Geometry& geometry, bool is_real);

  Box table() const { return {{}, shape_}; }
  /// All that a field of this kind keeps.
  Box modes() const { return range(0, is_real_ ? length() / 2 + 1 : length()); }
  const LineTransform<Real>& rows() const { return rows_; }
  const LineTransform<Real>& columns() const { return columns_; }

  /// The parts of the line that fill sets of whole rows, and those of the spectrum that fill sets of whole columns.
  std::vector<Box> values_in(std::span<const Box> rows) const;
  std::vector<Box> modes_in(std::span<const Box> columns) const;

  /// Multiplies entry (i, j) by exp(sign 2 pi i j / length).
  void twiddle(const PatchOf<Real>& entries, int sign) const;
  /// Between whole columns and their modes in rising order.
  void unfold(const PatchOf<Real>& columns, const PatchOf<Real>& modes) const;
  void fold(const PatchOf<Real>& modes, const PatchOf<Real>& columns) const;

 private:
  LongLine(int axis, Index3 shape, bool is_real);

  int length() const { return shape_.x * shape_.y; }
  Box range(int from, int to) const { return from < to ? Box{{}, {1, 1, 1}}.with(axis_, from, to) : Box{}; }

  int axis_;
  Index3 shape_;
  bool is_real_;
  LineTransform<Real> rows_;
  LineTransform<Real> columns_;
  /// A phase is the product of those of its exponent's low bits and its high bits.
  int low_bits_;
  Storage<Complex> low_phases_;
  Storage<Complex> high_phases_;
};

}  // namespace rondo::detail
