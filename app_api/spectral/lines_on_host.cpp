#include <algorithm>
#include <vector>

#include "app_api/array/host_copy.hpp"
#include "app_api/spectral/line_kernel.hpp"
#include "app_api/spectral/line_transform.hpp"

// Lines are copied into the first-level cache a few at a time, so a stride costs little.

namespace rondo::detail {
namespace {

template <class Real>
LineKernel<Real> kernel_for(LineKind kind, int axis, Index3 cells) {
  const Box lines = Box{{}, cells}.with(axis, 0, 1);
  const bool is_fourier = kind == LineKind::complex || kind == LineKind::real;
  const bool is_fastest = axis == 0 || (cells.x == 1 && (axis == 1 || cells.y == 1));
  const int lanes = LineKernel<Real>::row_numbers / (kind == LineKind::complex ? 2 : 1);
  const bool side_by_side = !is_fourier || !is_fastest;
  return {kind, cells[axis], side_by_side && lines.size() >= lanes ? lanes : 1, side_by_side};
}

/// The lines of a patch that cross a box, on the host, numbered fastest along x. An element is `width` numbers; where
/// the patch is wider than that, each of its parts is a line of its own.
template <class Real>
class HostLines {
 public:
  HostLines(const PatchOf<Real>& patch, const Box& box, int axis, int length, int width)
      : copy_(patch.data, patch.size()),
        patch_(patch),
        starts_(box.with(axis, 0, 1)),
        length_(length),
        width_(width),
        stride_(patch.width * patch.layout.stride(axis)) {}

  std::int64_t count() const { return starts_.size() * (patch_.width / width_); }
  void write_back() const { copy_.write_back(); }

  /// Calls `copy(in_patch, in_workspace, numbers)` for all the pieces of `count` lines.
  template <class Copy>
  void pair_with(const LineKernel<Real>& kernel, std::int64_t first, int count, const Copy& copy) const {
    constexpr int row = LineKernel<Real>::row_numbers;
    Real* const start = start_of(first);
    const int rows = count * width_ / row;
    if (kernel.is_side_by_side() && count == kernel.lanes() && rows > 0 &&
        start_of(first + count - 1) == start + (count - 1) * width_) {
      for (std::int64_t i = 0; i < length_; ++i) {
        for (int j = 0; j < rows; ++j) copy(start + i * stride_ + j * row, (i * rows + j) * row, row);
      }
      return;
    }
    for (int lane = 0; lane < count; ++lane) {
      Real* const line = start_of(first + lane);
      const std::int64_t place = lane * (kernel.is_side_by_side() ? width_ : kernel.pitch());
      const std::int64_t step = (kernel.is_side_by_side() ? kernel.lanes() : 1) * width_;
      if (stride_ == width_ && step == width_) {
        copy(line, place, length_ * width_);
      } else if (width_ == 1) {
        for (std::int64_t i = 0; i < length_; ++i) copy(line + i * stride_, place + i * step, 1);
      } else {
        for (std::int64_t i = 0; i < length_; ++i) copy(line + i * stride_, place + i * step, 2);
      }
    }
  }

 private:
  Real* start_of(std::int64_t line) const {
    const bool is_split = patch_.width > width_;
    return copy_.data() + patch_.layout.offset(starts_.at(is_split ? line / 2 : line)) * patch_.width +
           (is_split ? line % 2 : 0);
  }

  HostCopy<Real> copy_;
  PatchOf<Real> patch_;
  Box starts_;
  std::int64_t length_;
  int width_;
  std::int64_t stride_;
};

}  // namespace

template <class Real>
struct LineTransform<Real>::Backend {
  LineKernel<Real> kernel;
  /// Each thread has one.
  std::vector<typename LineKernel<Real>::Workspace> workspaces = {};
};

template <class Real>
LineTransform<Real>::LineTransform(LineKind kind, int axis, Index3 cells)
    : kind_(kind), axis_(axis), cells_(cells[axis]), backend_(new Backend{kernel_for<Real>(kind, axis, cells)}) {
  for (int thread = 0; thread < Kokkos::DefaultHostExecutionSpace().concurrency(); ++thread) {
    backend_->workspaces.push_back(backend_->kernel.make_workspace());
  }
}

template <class Real>
void LineTransform<Real>::run(Direction direction, const Box& box, const PatchOf<Real>& from,
                              const PatchOf<Real>& to) const {
  if (box.empty()) return;
  const bool forward = direction == Direction::forward;
  const HostLines<Real> source(from, box, axis_, forward ? values() : modes(), is_between_walls() ? 1 : from.width);
  const HostLines<Real> target(to, box, axis_, forward ? modes() : values(), is_between_walls() ? 1 : to.width);
  const auto factor = static_cast<Real>(scale(direction));
  const LineKernel<Real>& kernel = backend_->kernel;
  const std::int64_t lanes = kernel.lanes();
  const std::int64_t batches = (source.count() + lanes - 1) / lanes;
  const auto threads = static_cast<int>(backend_->workspaces.size());

  Kokkos::parallel_for("lines", Kokkos::RangePolicy<Kokkos::DefaultHostExecutionSpace>(0, threads), [&](int thread) {
    const auto& work = backend_->workspaces[thread];
    for (std::int64_t batch = batches * thread / threads; batch < batches * (thread + 1) / threads; ++batch) {
      const auto count = static_cast<int>(std::min(lanes, source.count() - batch * lanes));
      source.pair_with(kernel, batch * lanes, count,
                       [in = work.in.get()](const Real* values, std::int64_t place, std::int64_t numbers) {
                         std::memcpy(in + place, values, numbers * sizeof(Real));
                       });
      target.pair_with(kernel, batch * lanes, count,
                       [out = kernel.run(direction, work), factor](Real* __restrict values, std::int64_t place,
                                                                   std::int64_t numbers) {
                         for (std::int64_t i = 0; i < numbers; ++i) values[i] = out[place + i] * factor;
                       });
    }
  });
  target.write_back();
}

template class LineTransform<float>;
template class LineTransform<double>;

}  // namespace rondo::detail
