#pragma once

#include <optional>

#include <rondo/fft.hpp>

#include "app_api/redistribute/redistribution.hpp"

namespace rondo::detail {

/// Inverts minus the second-order Laplacian, with zero on conductors, by one filter.
///
/// With open faces, the filter works on a grid that is twice as long along those axes. It convolves with the Green's
/// function of the endless lattice, cut off where the copies of the domain would meet (Hockney's method).
class InverseLaplacian {
 public:
  /// With other ends than the grid's, for the axes on which it has walls.
  InverseLaplacian(Grid grid, const std::array<Ends, 3>& ends);

  /// The grid's, with these ends.
  const Geometry& geometry() const { return geometry_; }

  /// Multiplies the second difference along each axis by a factor above 0. With open faces a change is costly, so the
  /// factors are then rounded up, by less than 0.4%.
  void set_coefficients(Vec3 coefficients);

  /// Whether the potential is fixed neither by a conductor nor by its decay in three open dimensions.
  bool floats() const { return floats_; }

  /// Replaces a source by its potential, on the rank's own nodes. Collective.
  void apply(Field<double>& field);

 private:
  struct Padding {
    Field<double> field;
    /// Where the domain begins in it.
    Index3 origin;
    Storage<double> multipliers{};
    Box modes{};
    /// For the boxes that the grid had after so many moves.
    std::int64_t moves = -1;
    std::optional<Redistribution> to_padded{};
  };

  static std::optional<Padding> padding_for(const Grid& grid, const std::array<Ends, 3>& ends);
  void tabulate();
  void apply_padded(Field<double>& field);

  Grid grid_;
  Geometry geometry_;
  Vec3 coefficients_{1, 1, 1};
  /// Whether the multipliers or the eigenvalues are those of the coefficients.
  bool is_tabulated_ = false;
  std::optional<Padding> padding_;
  Fft<double> fft_;
  bool floats_;
  /// Along each axis, by mode.
  std::array<Storage<double>, 3> eigenvalues_;
};

}  // namespace rondo::detail
