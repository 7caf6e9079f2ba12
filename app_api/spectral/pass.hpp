#pragma once

#include <array>
#include <functional>
#include <vector>

#include "app_api/array/copy_box.hpp"
#include "app_api/redistribute/direction.hpp"

namespace rondo::detail {

/// Something that a transform does to the data that a rank has.
template <class Real>
struct TransformStep {
  /// Works on `box`, which has the indices of the forward input whichever way the step goes. The patches hold at least
  /// that part, and may be one array if the step keeps the shape.
  std::function<void(Direction, const Box& box, const PatchOf<Real>& from, const PatchOf<Real>& to)> run;
  /// Returns the box that the forward step makes of one.
  std::function<Box(const Box&)> result = std::identity();
  int result_width;
  /// Along these axes the step needs all of the rank's box at once.
  std::array<bool, 3> spans{};
  /// A step that walks through memory in order can work outside the cache. Any other needs a sheet.
  bool streams = true;
};

/// One sweep over a rank's data. It takes a *sheet* at a time, which is a part that fits the cache: the sheet is
/// loaded, goes through all the steps, and is stored.
template <class Real>
class Pass {
 public:
  /// There is room for two sheets, since a step that changes the shape of its data cannot work in place.
  using Sheets = std::array<Storage<Real>, 2>;

  /// The box and the width are those of the forward input.
  Pass(const Box& box, int width) : box_(box), width_(width) {}

  void add(TransformStep<Real> step) { steps_.push_back(std::move(step)); }
  bool has_steps() const { return !steps_.empty(); }
  /// Takes through the steps each sheet whose input box is `chosen`. The patches of `from` must cover those boxes, and
  /// are only read.
  void run(Direction direction, const PatchList<Real>& from, const PatchList<Real>& to, Sheets& sheets,
           const std::function<bool(const Box& input)>& chosen) const;

 private:
  bool spans(int axis) const;
  Box input_of(Box sheet, Direction direction) const;
  Index3 sheet_extents() const;
  void run_on(const Box& sheet, Direction direction, const PatchList<Real>& from, const PatchList<Real>& to,
              Sheets& sheets) const;

  Box box_;
  int width_;
  std::vector<TransformStep<Real>> steps_;
};

}  // namespace rondo::detail
