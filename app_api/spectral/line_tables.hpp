#pragma once

#include <array>
#include <complex>
#include <memory>
#include <vector>

#include "app_api/spectral/line_kind.hpp"

// The factors and permutations with which a CPU transforms a line. They follow from its kind and length alone, so every
// rank and every kind of vector does the same arithmetic.

namespace rondo::detail {

/// A length with a larger prime factor is cheaper by Bluestein's method than by a butterfly of that size.
inline constexpr int largest_radix = 61;

/// One sweep of decimation in frequency: butterflies over `radix` entries that lie `stride` apart, then twiddles.
template <class Real>
struct DftStage {
  int radix;
  int stride;
  /// There are `radix - 1` for each butterfly of a block.
  std::vector<std::complex<Real>> twiddles{};
  /// For an odd radix, exp(-2 pi i j k / radix), with j and k from 1 to half of it.
  std::vector<std::complex<Real>> roots{};
};

/// For the complex transform. It has either stages or, for Bluestein's method, a longer transform and a chirp.
template <class Real>
struct DftTables {
  DftTables() = default;
  explicit DftTables(int entries);

  /// Returns how many complex entries the transform works in.
  int work_entries() const { return longer ? 2 * longer->length : length; }

  int length = 0;
  std::vector<DftStage<Real>> stages;
  /// Where the transform leaves each mode.
  std::vector<int> positions;
  /// The mode at each position, by `Direction`. The backward transform is the forward one with opposite modes.
  std::array<std::vector<int>, 2> modes;

  std::unique_ptr<DftTables> longer;
  /// exp(-pi i j² / length), and the longer transform of its conjugate, normalised.
  std::vector<std::complex<Real>> chirp;
  std::vector<std::complex<Real>> chirp_spectrum;
};

/// For the real transform. A line of even length is read as a complex one of half that length.
template <class Real>
struct RealTables {
  RealTables() = default;
  explicit RealTables(int values);

  int length = 0;
  DftTables<Real> dft;
  /// -i exp(-2 pi i k / length)
  std::vector<std::complex<Real>> twiddles;
  /// Where the backward transform leaves each value, counted in real entries.
  std::vector<int> positions;
};

/// For the cosine transforms of types II and III, whose modes fit an odd number of quarter waves.
template <class Real>
struct QuarterTables {
  explicit QuarterTables(int values);

  RealTables<Real> real;
  /// exp(-pi i k / (2 length))
  std::vector<std::complex<Real>> twiddles;
};

template <class Real>
struct LineTables {
  LineTables(LineKind line_kind, int line_cells);

  /// Returns how many numbers a line is transformed in: those of its complex transforms, and then itself for folding.
  std::size_t work_numbers() const { return std::size_t{2} * work_entries + cells + 1; }

  LineKind kind;
  int cells;
  /// How many complex entries the longest transform of these tables works in.
  int work_entries = 0;
  DftTables<Real> dft;
  /// The quarter kinds have one. A sine or a cosine has one for each time that its line is folded in half.
  std::vector<QuarterTables<Real>> quarters;
  /// For the real kind, or for what is left of a sine or a cosine after the folds, with its mirror image.
  RealTables<Real> real;
};

}  // namespace rondo::detail
