#include "app_api/spectral/long_line.hpp"

#include <bit>
#include <cmath>
#include <numbers>

#include "app_api/grid/host_copy.hpp"

namespace rondo::detail {
namespace {

/// exp(2 pi i n step / length) for each n below `count`.
Storage<Complex> phase_table(int count, int step, int length) {
  std::vector<Complex> phases(count);
  for (int n = 0; n < count; ++n) {
    const long double angle = 2 * std::numbers::pi_v<long double> * n * step / length;
    phases[n] = Complex(static_cast<double>(std::cos(angle)), static_cast<double>(std::sin(angle)));
  }
  return to_kernels<Complex>(phases);
}

template <class Real>
FieldView<Kokkos::complex<Real>> complex_view(const PatchOf<Real>& patch) {
  return {reinterpret_cast<Kokkos::complex<Real>*>(patch.data), patch.box};
}

/// Runs the kernel `visit(Index3 entry, int mode)` over whole columns, a cache line's width of them at a time.
template <class Visit>
void for_each_entry(const Box& columns, const Visit& visit) {
  constexpr int width = 4;
  const int height = columns.extent(1);
  for_each_index(
      "fold", {{}, {width, height, columns.empty() ? 0 : (columns.extent(0) + width - 1) / width}},
      KOKKOS_LAMBDA(Index3 place) {
        const Index3 entry{columns.lo.x + place.z * width + place.x, place.y, 0};
        if (entry.x < columns.hi.x) visit(entry, entry.x * height + entry.y);
      });
}

}  // namespace

template <class Real>
std::optional<LongLine<Real>> LongLine<Real>::of(const Geometry& geometry, bool is_real) {
  // A real line has to be made complex, so a short one is better left on one rank.
  const int shortest = is_real ? 4096 : 16;
  for (int axis = 0; axis < 3; ++axis) {
    const int length = geometry.cells()[axis];
    if (geometry.has_walls(axis) || length < shortest || length != Box{{}, geometry.cells()}.size()) continue;
    for (auto height = static_cast<int>(std::sqrt(length)); height > 1; --height) {
      if (length % height == 0) return LongLine(axis, {length / height, height, 1}, is_real);
    }
  }
  return std::nullopt;
}

template <class Real>
LongLine<Real>::LongLine(int axis, Index3 shape, bool is_real)
    : axis_(axis),
      shape_(shape),
      is_real_(is_real),
      rows_(LineKind::complex, 0, shape),
      columns_(LineKind::complex, 1, shape),
      low_bits_(static_cast<int>(std::bit_width(static_cast<unsigned>(length()))) / 2),
      low_phases_(phase_table(1 << low_bits_, 1, length())),
      high_phases_(phase_table((length() >> low_bits_) + 1, 1 << low_bits_, length())) {}

template <class Real>
std::vector<Box> LongLine<Real>::values_in(std::span<const Box> rows) const {
  std::vector<Box> parts;
  for (const Box& box : rows) parts.push_back(range(box.lo.y * shape_.x, box.hi.y * shape_.x));
  return parts;
}

template <class Real>
std::vector<Box> LongLine<Real>::modes_in(std::span<const Box> columns) const {
  std::vector<Box> parts;
  for (const Box& box : columns)
    parts.push_back(intersection(range(box.lo.x * shape_.y, box.hi.x * shape_.y), modes()));
  return parts;
}

template <class Real>
void LongLine<Real>::twiddle(const PatchOf<Real>& entries, int sign) const {
  const auto values = complex_view(entries);
  const Complex* low = low_phases_.data();
  const Complex* high = high_phases_.data();
  const int bits = low_bits_;
  for_each_index(
      "twiddle", entries.box, KOKKOS_LAMBDA(Index3 entry) {
        const int exponent = entry.x * entry.y;
        const Complex phase = high[exponent >> bits] * low[exponent & ((1 << bits) - 1)];
        values(entry) *= Kokkos::complex<Real>(static_cast<Real>(phase.real()), static_cast<Real>(sign * phase.imag()));
      });
}

template <class Real>
void LongLine<Real>::unfold(const PatchOf<Real>& columns, const PatchOf<Real>& modes) const {
  const auto entries = complex_view(columns);
  auto* amplitudes = complex_view(modes).data;
  const int first = modes.box.lo[axis_];
  const int end = modes.box.hi[axis_];
  for_each_entry(
      columns.box, KOKKOS_LAMBDA(Index3 entry, int mode) {
        if (mode < end) amplitudes[mode - first] = entries(entry);
      });
}

// A real line is the real part of the sum over its kept modes, if those that stand for two count twice.
template <class Real>
void LongLine<Real>::fold(const PatchOf<Real>& modes, const PatchOf<Real>& columns) const {
  const auto entries = complex_view(columns);
  const auto* amplitudes = complex_view(modes).data;
  const int first = modes.box.lo[axis_];
  const int end = modes.box.hi[axis_];
  const int doubled_end = is_real_ ? (length() + 1) / 2 : 0;
  for_each_entry(
      columns.box, KOKKOS_LAMBDA(Index3 entry, int mode) {
        const Real copies = mode > 0 && mode < doubled_end ? 2 : 1;
        entries(entry) = mode < end ? amplitudes[mode - first] * copies : Kokkos::complex<Real>();
      });
}

template class LongLine<float>;
template class LongLine<double>;

}  // namespace rondo::detail
