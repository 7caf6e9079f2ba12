#include <fmt/format.h>

#include <cmath>
#include <numbers>

#include <rondo/modes.hpp>
#include <rondo/random.hpp>

#include "app_api/array/host_copy.hpp"

namespace rondo {
namespace {

KOKKOS_INLINE_FUNCTION Complex complex_normal(std::uint64_t seed, Index3 number) {
  const auto bits = [](int value) { return std::uint64_t{static_cast<std::uint32_t>(value)}; };
  const Vec3 draws = Random{seed}.uniform(bits(number.x) << 32 | bits(number.y), bits(number.z));
  const double angle = 2 * std::numbers::pi * draws.y;
  return Complex(cos(angle), sin(angle)) * sqrt(-log(draws.x));
}

/// The draw for a mode of a real field, whose opposite along the periodic axes must get the conjugate.
KOKKOS_INLINE_FUNCTION Complex hermitian_normal(std::uint64_t seed, const Modes& modes, Index3 number) {
  Index3 opposite = number;
  int sign = 0;
  for (int axis = 2; axis >= 0; --axis) {
    if (!modes.axis(axis).is_periodic || number[axis] == 0 || 2 * number[axis] == modes.axis(axis).period) continue;
    opposite[axis] = -number[axis];
    sign = number[axis];
  }
  if (sign > 0) return complex_normal(seed, number);
  if (sign < 0) return conj(complex_normal(seed, opposite));
  return std::numbers::sqrt2 * complex_normal(seed, number).real();
}

}  // namespace

template <class Real>
void SpectralField<Real>::fill_random(std::uint64_t seed) {
  const Modes modes = modes_;
  const auto amplitudes = this->view();
  for_each_index(
      "random modes", this->grid().nodes(), KOKKOS_LAMBDA(Index3 mode) {
        const Index3 number = modes.number(mode);
        amplitudes(mode) =
            modes.is_of_real_field() ? hermitian_normal(seed, modes, number) : complex_normal(seed, number);
        for (int axis = 0; axis < 3; ++axis) {
          if (mode[axis] == 0 && modes.axis(axis).lacks_first_mode) amplitudes(mode) = 0;
        }
      });
}

template class SpectralField<float>;
template class SpectralField<double>;

std::vector<double> detail::sum_by_shell(const Grid& mode_grid, const Modes& modes, const Storage<double>& terms,
                                         double width) {
  constexpr double most_shells = 1e6;
  const auto shell_of = [&](Index3 mode) { return std::round(std::sqrt(dot(modes.k(mode), modes.k(mode))) / width); };
  Index3 shortest;
  for (int axis = 0; axis < 3; ++axis) {
    shortest[axis] = std::min(modes.axis(axis).period / 2, mode_grid.geometry().cells()[axis] - 1);
  }
  if (const bool is_usable = width > 0 && shell_of(shortest) < most_shells; !is_usable) {
    throw Error(fmt::format("shells need a width above 0 that gives at most {:g} of them, not {}", most_shells, width));
  }

  std::vector<ExactSum> shells(static_cast<std::size_t>(shell_of(shortest)) + 1);
  const Box box = mode_grid.nodes();
  const HostCopy<double> values(terms.data(), box.size());
  for (std::int64_t i = 0; i < box.size(); ++i) {
    const Index3 mode = box.at(i);
    shells[static_cast<std::size_t>(shell_of(mode))].add(values.data()[i] * modes.copies(mode));
  }
  mode_grid.ranks().allreduce(shells, shells);
  std::vector<double> sums(shells.size());
  std::ranges::transform(shells, sums.begin(), &ExactSum::value);
  return sums;
}

}  // namespace rondo
