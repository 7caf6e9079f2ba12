#pragma once

#include "app_api/array/host_copy.hpp"
#include "app_api/spectral/line_transform.hpp"

// Line transforms for a GPU, whose library knows no sines and cosines. Every kind is a weighted sum of one of them, and
// so is a part of the complex transform of a longer line that is padded with zeros.

namespace rondo::detail {

/// Where the values of a line, or its modes, lie in the padded line, and how much each counts.
struct PaddedPlaces {
  KOKKOS_FUNCTION int place(int i) const { return is_odd ? 2 * i + 1 : first + i; }
  /// A value that has a mirror image counts twice.
  KOKKOS_FUNCTION int weight(int i) const { return place(i) > 0 && place(i) != mirror && mirror >= 0 ? 2 : 1; }

  int count;
  /// The place, beside 0, about which the line is symmetric. It is negative if the line has no symmetry.
  int mirror;
  bool is_odd = false;
  int first = 0;
};

/// Does what `LineTransform::run` does, in kernels. `dft(data, length, count, direction)` transforms complex lines that
/// follow one another, in place.
template <class Real, class Dft>
void transform_padded(const LineTransform<Real>& lines, Direction direction, const Box& box, const PatchOf<Real>& from,
                      const PatchOf<Real>& to, Storage<Kokkos::complex<Real>>& work, Dft& dft) {
  const LineKind kind = lines.kind();
  const int n = lines.cells();
  const bool is_fourier = !lines.is_between_walls();
  const bool is_quarter = kind == LineKind::quarter_sine || kind == LineKind::quarter_cosine;
  const bool is_sine = kind == LineKind::sine || kind == LineKind::quarter_sine;
  const int length = n * (is_fourier ? 1 : is_quarter ? 4 : 2);
  const PaddedPlaces values{.count = lines.values(), .mirror = is_fourier ? -1 : n, .first = lines.first_value()};
  const PaddedPlaces modes{lines.modes(), kind == LineKind::complex ? -1 : (length + 1) / 2, is_quarter};

  const bool forward = direction == Direction::forward;
  const PaddedPlaces sources = forward ? values : modes;
  const PaddedPlaces targets = forward ? modes : values;
  const int axis = lines.axis();
  const Box starts = box.with(axis, 0, 1);
  // Between walls, the parts of a complex line are two real lines.
  const int parts = is_fourier ? 1 : std::min(from.width, to.width);
  grow_to_hold(work, "padded lines", starts.size() * parts * length);
  Kokkos::complex<Real>* const padded = work.data();
  const auto line_through = KOKKOS_LAMBDA(Index3 index, int part) {
    index[axis] = 0;
    return padded + (starts.offset(index) * parts + part) * length;
  };

  Kokkos::deep_copy(work, Kokkos::complex<Real>());
  for_each_index(
      "pad lines", box.with(axis, 0, sources.count), KOKKOS_LAMBDA(Index3 index) {
        const Real* value = from.at(index);
        const auto weight = static_cast<Real>(sources.weight(index[axis]));
        for (int part = 0; part < parts; ++part) {
          line_through(index, part)[sources.place(index[axis])] =
              Kokkos::complex<Real>(weight * value[part], is_fourier && from.width == 2 ? weight * value[1] : 0);
        }
      });
  dft(padded, length, starts.size() * parts, is_fourier ? direction : Direction::backward);
  const auto scale = static_cast<Real>(lines.scale(direction));
  for_each_index(
      "crop lines", box.with(axis, 0, targets.count), KOKKOS_LAMBDA(Index3 index) {
        Real* value = to.at(index);
        for (int part = 0; part < parts; ++part) {
          const Kokkos::complex<Real> sum = line_through(index, part)[targets.place(index[axis])] * scale;
          value[part] = is_sine ? sum.imag() : sum.real();
          if (to.width > parts) value[1] = is_fourier ? sum.imag() : 0;
        }
      });
}

}  // namespace rondo::detail
