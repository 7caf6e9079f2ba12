#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "app_api/spectral/fftw.hpp"
#include "app_api/spectral/line_kind.hpp"

namespace rondo::detail {

/// Transforms a few lines in the cache, without normalising, by one unmeasured FFTW plan of fixed shape. So the bits of
/// a line's result depend on nothing but the line.
template <class Real>
class LineKernel {
 public:
  /// Lines side by side fill this many numbers, which are a cache line.
  static constexpr int row_numbers = 64 / sizeof(Real);

  struct Free {
    void operator()(Real* data) const { Fftw<Real>::free(data); }
    void operator()(typename Fftw<Real>::Plan* plan) const { Fftw<Real>::destroy_plan(plan); }
  };
  using Buffer = std::unique_ptr<Real, Free>;

  /// What one thread works in. The lines go into `in`.
  struct Workspace {
    Buffer in;
    Buffer out;
  };

  /// `side_by_side` lines take turns value by value, and others follow one another, `pitch()` numbers apart.
  /// The sine and cosine kinds must lie side by side.
  LineKernel(LineKind kind, int cells, int lanes, bool side_by_side);

  int lanes() const { return lanes_; }
  bool is_side_by_side() const { return side_by_side_; }
  /// A line takes whole cache lines, and one to spare so that lines of 2^n values do not compete for the same cache
  /// sets.
  int pitch() const { return (2 * cells_ + 2 + 15) / 16 * 16 + 16; }

  Workspace make_workspace() const;
  /// Returns where the results lie, in the same arrangement.
  const Real* run(Direction direction, const Workspace& work) const;

 private:
  using Plan = std::unique_ptr<typename Fftw<Real>::Plan, Free>;

  Plan make_plan(Direction direction, const Workspace& work) const;
  const Real* run_sine(const Workspace& work) const;

  LineKind kind_;
  int cells_;
  int lanes_;
  bool side_by_side_;
  /// The sine transform needs these functions of pi m / cells.
  std::vector<Real> cosines_;
  std::vector<Real> sines_;
  Plan forward_;
  Plan backward_;
};

}  // namespace rondo::detail
