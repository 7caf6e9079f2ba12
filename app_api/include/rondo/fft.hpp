#pragma once

#include <Kokkos_Complex.hpp>

#include <memory>
#include <span>
#include <type_traits>

#include <rondo/field.hpp>

namespace rondo {

using Complex = Kokkos::complex<double>;

/// Which wavevector a filter is told for each mode.
enum class Wavenumbers {
  /// The mode's own k.
  exact,
  /// (2/h) sin(kh/2) along each axis, so that -k.k is the eigenvalue of the second-order Laplacian.
  finite_difference
};

namespace detail {

/// This rank's modes of a field, each one or two doubles wide, and their wavenumbers from the low corner of its box.
struct Spectrum {
  Patch modes;
  Kokkos::Array<const double*, 3> wavenumbers;
  /// Undoes the growth of a round trip.
  double normalisation;

  KOKKOS_FUNCTION Vec3 k_of(Index3 mode) const {
    const Index3 place = mode - modes.box.lo;
    return {wavenumbers[0][place.x], wavenumbers[1][place.y], wavenumbers[2][place.z]};
  }
};

/// Modes that are all at the Nyquist wavenumber along the axes where `signs` is 2, and all off it where it is 1.
struct ModeBlock {
  Box modes;
  Index3 signs;
};

template <class Mode, class Multiplier>
void multiply(const Spectrum& spectrum, std::span<const ModeBlock> blocks, const Multiplier& multiplier) {
  const FieldView<Mode> modes{reinterpret_cast<Mode*>(spectrum.modes.data), spectrum.modes.box};
  for (const ModeBlock& block : blocks) {
    const Box signs{{}, block.signs};
    if (signs.size() == 1) {
      for_each_index(
          "multiply", block.modes,
          KOKKOS_LAMBDA(Index3 mode) { modes(mode) *= spectrum.normalisation * multiplier(spectrum.k_of(mode)); });
      continue;
    }
    // Either sign alone would make the result depend on the order of the axes, and so on the ranks.
    for_each_index(
        "multiply at Nyquist", block.modes, KOKKOS_LAMBDA(Index3 mode) {
          Mode sum = 0;
          for (std::int64_t i = 0; i < signs.size(); ++i) {
            Vec3 k = spectrum.k_of(mode);
            for (int axis = 0; axis < 3; ++axis) k[axis] *= 1 - 2 * signs.at(i)[axis];
            sum += multiplier(k);
          }
          modes(mode) *= spectrum.normalisation / static_cast<double>(signs.size()) * sum;
        });
  }
}

}  // namespace detail

/// Transforms the real fields of one grid, of any size and on any number of ranks: Fourier modes exp(ikx) along
/// periodic axes and sine modes along axes with walls. Making and using it are collective.
class Fft {
 public:
  explicit Fft(const Grid& grid, Wavenumbers wavenumbers = Wavenumbers::exact);
  Fft(Fft&&) noexcept;
  Fft& operator=(Fft&&) noexcept;
  ~Fft();

  /// Multiplies each mode of the field by the kernel `multiplier(Vec3 k)`. Wall nodes count as zero and become zero.
  /// The halo is neither read nor written.
  ///
  /// The multiplier returns double or Complex. For the field to stay real, its value at the opposite of k's periodic
  /// part must be the conjugate; it is called for only one of each such pair. The Nyquist mode of an even periodic axis
  /// stands for both signs of its wavenumber, and gets the mean of the two values.
  template <class Multiplier>
  void filter(Field<double>& field, const Multiplier& multiplier) {
    constexpr bool is_complex = std::is_same_v<std::invoke_result_t<Multiplier, Vec3>, Complex>;
    const detail::Spectrum spectrum = forward(field, is_complex);
    if (spectrum.modes.width == 2) {
      detail::multiply<Complex>(spectrum, mode_blocks(), multiplier);
    } else if constexpr (!is_complex) {
      detail::multiply<double>(spectrum, mode_blocks(), multiplier);
    }
    backward(field);
  }

 private:
  class Plan;

  detail::Spectrum forward(const Field<double>& field, bool needs_phases);
  void backward(Field<double>& field);
  std::span<const detail::ModeBlock> mode_blocks() const;

  std::unique_ptr<Plan> plan_;
};

}  // namespace rondo
