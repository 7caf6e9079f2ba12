#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "app_api/spectral/line_tables.hpp"

// A CPU transforms one line in each lane of its vectors, so a butterfly needs no shuffle, and the bits of a line's
// result depend on nothing but the line.

namespace rondo::detail {

/// Stretches of memory, which may lie anywhere, that hold lines either along them or across them.
template <class Real>
struct Rows {
  std::span<Real* const> starts;
  /// It is 1 for real entries, and 2 for complex ones.
  int width;
  /// These entries of each line are stored. The others count as zero in an input, and are dropped from a result.
  int first;
  int count;
};

template <class Real>
struct LineJob {
  int lines() const { return columns > 0 ? columns : static_cast<int>(from.starts.size()); }

  Direction direction;
  /// Between walls, the parts of a complex line are two real lines. If only one side is complex, its imaginary parts
  /// are zero.
  Rows<Real> from;
  Rows<Real> to;
  /// This many lines cross the rows, which then hold one entry of each. If it is 0, each row is a line.
  int columns = 0;
  Real scale = 1;
  /// Whether the results may go past the cache, which saves reading what they overwrite.
  bool streams = false;
  /// Chunks of memory for a `ReadAhead` to fetch meanwhile.
  std::span<const std::byte* const> upcoming{};
};

/// What one thread works in. It grows as needed.
template <class Real>
struct LineScratch {
  std::vector<Real> numbers;
  std::array<std::vector<Real*>, 2> staged_rows;
  /// What one vector of lines took in the last job, from which the next job knows its pace.
  std::int64_t work_per_vector = 0;
};

// These use the widest vectors that the CPU has.
void transform_lines(const LineTables<float>& tables, const LineJob<float>& job, LineScratch<float>& scratch);
void transform_lines(const LineTables<double>& tables, const LineJob<double>& job, LineScratch<double>& scratch);

}  // namespace rondo::detail
