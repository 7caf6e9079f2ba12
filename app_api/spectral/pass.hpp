#pragma once

#include <array>
#include <functional>
#include <vector>

#include "app_api/spectral/transpose.hpp"

namespace rondo::detail {

/// Something that a transform does to the data that a rank has.
template <class Real>
struct TransformStep {
  /// Of `box`, which is in the terms of the forward input whichever way it goes. The patches hold at least that, and
  /// may be one if the step keeps the shape.
  std::function<void(Direction, const Box& box, const PatchOf<Real>& from, const PatchOf<Real>& to)> run;
  /// The forward result of a box.
  std::function<Box(const Box&)> result = std::identity();
  int result_width;
  /// The axes along which it needs all of the rank's box at once.
  std::array<bool, 3> spans{};
  /// Whether it walks through memory in order, or else needs the cache.
  bool streams = true;
};

/// One trip through a rank's data. A sheet that fits the cache is loaded, goes through all the steps, and is stored.
template <class Real>
class Pass {
 public:
  /// A step whose result has another shape than its input leaves it in the other of the two.
  using Sheets = std::array<Storage<Real>, 2>;

  /// Of the forward input.
  Pass(const Box& box, int width) : box_(box), width_(width) {}

  void add(TransformStep<Real> step) { steps_.push_back(std::move(step)); }
  bool spans(int axis) const;
  void run(Direction direction, const PatchList<Real>& from, const PatchList<Real>& to, Sheets& sheets) const;

 private:
  Index3 sheet_extents() const;
  void run_on(const Box& sheet, Direction direction, const PatchList<Real>& from, const PatchList<Real>& to,
              Sheets& sheets) const;

  Box box_;
  int width_;
  std::vector<TransformStep<Real>> steps_;
};

}  // namespace rondo::detail
