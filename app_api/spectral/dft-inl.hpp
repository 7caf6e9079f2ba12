// The complex transform of one line in each lane, by decimation in frequency.
// An input has `complex(i)`, and an output has `set(i, value)`.

#if defined(RONDO_SPECTRAL_DFT_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef RONDO_SPECTRAL_DFT_INL
#undef RONDO_SPECTRAL_DFT_INL
#else
#define RONDO_SPECTRAL_DFT_INL
#endif

#include <numbers>

#include "app_api/spectral/lanes-inl.hpp"
#include "app_api/spectral/line_tables.hpp"

HWY_BEFORE_NAMESPACE();
namespace rondo::detail::HWY_NAMESPACE::spectral {

/// As a template argument, this stands for an odd radix that only the tables know.
inline constexpr int any_radix = 0;

/// Calls `body(i)` for each i below `count`, in straight code if the radix is known. Sanitizers take
/// minutes to compile that.
template <int Radix, class Body>
HWY_INLINE void repeat(int count, const Body& body) {
  if constexpr (Radix == any_radix || HWY_IS_DEBUG_BUILD) {
    for (int i = 0; i < count; ++i) body(i);
  } else {
#pragma GCC unroll 16
    for (int i = 0; i < count; ++i) body(i);
  }
}

template <int Radix, class D>
HWY_INLINE void even_butterfly(ComplexVec<D>* x) {
  using C = ComplexVec<D>;
  if constexpr (Radix == 2) {
    const C first = x[0];
    x[0] = first + x[1];
    x[1] = first - x[1];
  } else if constexpr (Radix == 4) {
    const C even[] = {x[0] + x[2], x[0] - x[2]};
    const C odd[] = {x[1] + x[3], x[1] - x[3]};
    x[0] = even[0] + odd[0];
    x[1] = minus_i(even[1], odd[1]);
    x[2] = even[0] - odd[0];
    x[3] = plus_i(even[1], odd[1]);
  } else {
    constexpr TFromD<D> root_half = std::numbers::sqrt2 / 2;
    C even[] = {x[0], x[2], x[4], x[6]};
    C odd[] = {x[1], x[3], x[5], x[7]};
    even_butterfly<4>(even);
    even_butterfly<4>(odd);
    x[0] = even[0] + odd[0];
    x[4] = even[0] - odd[0];
    x[1] = plus_scaled(even[1], root_half, minus_i(odd[1], odd[1]));
    x[5] = plus_scaled(even[1], -root_half, minus_i(odd[1], odd[1]));
    x[2] = minus_i(even[2], odd[2]);
    x[6] = plus_i(even[2], odd[2]);
    x[3] = plus_scaled(even[3], -root_half, plus_i(odd[3], odd[3]));
    x[7] = plus_scaled(even[3], root_half, plus_i(odd[3], odd[3]));
  }
}

/// Modes k and -k share their products: the sums of opposite entries meet cosines, and their differences sines.
template <int Radix, class D>
HWY_INLINE void odd_butterfly(ComplexVec<D>* x, int radix, const std::complex<TFromD<D>>* roots) {
  constexpr int most_pairs = (Radix == any_radix ? largest_radix : Radix) / 2;
  const int pairs = radix / 2;
  const ComplexVec<D> first = x[0];
  ComplexVec<D> sums[most_pairs];
  ComplexVec<D> differences[most_pairs];
  repeat<Radix>(pairs, [&](int j) HWY_ATTR {
    sums[j] = x[j + 1] + x[radix - 1 - j];
    differences[j] = x[j + 1] - x[radix - 1 - j];
    x[0] = x[0] + sums[j];
  });
  repeat<Radix>(pairs, [&](int k) HWY_ATTR {
    const std::complex<TFromD<D>>* const row = roots + k * pairs;
    ComplexVec<D> cosines = plus_scaled(first, row[0].real(), sums[0]);
    ComplexVec<D> sines = differences[0] * row[0].imag();
    repeat<Radix>(pairs - 1, [&](int j) HWY_ATTR {
      cosines = plus_scaled(cosines, row[j + 1].real(), sums[j + 1]);
      sines = plus_scaled(sines, row[j + 1].imag(), differences[j + 1]);
    });
    x[k + 1] = plus_i(cosines, sines);
    x[radix - 1 - k] = minus_i(cosines, sines);
  });
}

/// The last stage has no twiddles.
template <class D, int Radix, bool IsLast, class In, class Out>
HWY_NOINLINE HWY_FLATTEN void run_stage_of(const DftStage<TFromD<D>>& stage, int length, const In input,
                                           const Out output, const Work<D> work) {
  const int radix = Radix == any_radix ? stage.radix : Radix;
  const int stride = IsLast ? 1 : stage.stride;
  const auto* const roots = stage.roots.data();
  const auto* const first_twiddles = stage.twiddles.data();
  ComplexVec<D> x[Radix == any_radix ? largest_radix : Radix];
  for (int block = 0; block < length; block += radix * stride) {
    const auto* twiddles = first_twiddles;
    for (int first = block; first < block + stride; ++first, twiddles += radix - 1) {
      repeat<Radix>(radix, [&](int j) HWY_ATTR { x[j] = input.complex(first + j * stride); });
      if constexpr (Radix == any_radix || Radix % 2 == 1) {
        odd_butterfly<Radix>(x, radix, roots);
      } else {
        even_butterfly<Radix>(x);
      }
      repeat<Radix>(radix, [&](int k) HWY_ATTR {
        output.set(first + k * stride, IsLast || k == 0 ? x[k] : x[k] * twiddles[k - 1]);
      });
      work.pace(2 * radix);
    }
  }
}

template <class D, bool IsLast, class In, class Out>
void run_stage(const DftStage<TFromD<D>>& stage, int length, const In& input, const Out& output, Work<D> work) {
  switch (stage.radix) {
    case 2: return run_stage_of<D, 2, IsLast>(stage, length, input, output, work);
    case 3: return run_stage_of<D, 3, IsLast>(stage, length, input, output, work);
    case 4: return run_stage_of<D, 4, IsLast>(stage, length, input, output, work);
    case 5: return run_stage_of<D, 5, IsLast>(stage, length, input, output, work);
    case 7: return run_stage_of<D, 7, IsLast>(stage, length, input, output, work);
    case 8: return run_stage_of<D, 8, IsLast>(stage, length, input, output, work);
    case 9: return run_stage_of<D, 9, IsLast>(stage, length, input, output, work);
    default: return run_stage_of<D, any_radix, IsLast>(stage, length, input, output, work);
  }
}

template <class D>
void run_stages(const DftTables<TFromD<D>>& tables, Work<D> work) {
  for (const auto& stage : tables.stages) {
    stage.stride > 1 ? run_stage<D, false>(stage, tables.length, work, work, work)
                     : run_stage<D, true>(stage, tables.length, work, work, work);
  }
}

/// Transforms forward in place, and leaves the modes at `tables.positions`.
template <class D>
HWY_NOINLINE void dft_in_place(const DftTables<TFromD<D>>& tables, Work<D> work) {
  if (!tables.longer) return run_stages(tables, work);

  // Bluestein: since 2 j k = j² + k² - (k - j)², the transform is a convolution with a chirp, between two products.
  const DftTables<TFromD<D>>& longer = *tables.longer;
  const Work<D> product = work.from(longer.length);
  for (int j = 0; j < tables.length; ++j) work.set(j, work.complex(j) * tables.chirp[j]);
  for (int j = tables.length; j < longer.length; ++j) work.set(j, {hn::Zero(D()), hn::Zero(D())});
  run_stages(longer, work);
  for (int i = 0; i < longer.length; ++i) {
    product.set(longer.modes[1][i], work.complex(i) * tables.chirp_spectrum[longer.modes[0][i]]);
  }
  run_stages(longer, product);
  for (int k = 0; k < tables.length; ++k) work.set(k, product.complex(longer.positions[k]) * tables.chirp[k]);
}

/// An output that is set by position, and stores by mode.
template <class D, class Out>
struct ByMode {
  HWY_INLINE void set(int position, ComplexVec<D> value) const { output.set(modes[position], value); }

  Out output;
  const int* modes;
};

/// The first stage reads the input, and the last one writes the output.
template <class D, class In, class Out>
void dft(const DftTables<TFromD<D>>& tables, Direction direction, const In& input, const Out& output, Work<D> work) {
  const ByMode<D, Out> sorted{output, tables.modes[static_cast<int>(direction)].data()};
  const auto& stages = tables.stages;
  // Single lanes are too rare to be worth the code.
  if constexpr (lanes<D> > 1) {
    if (stages.size() > 1) {
      run_stage<D, false>(stages.front(), tables.length, input, work, work);
      for (std::size_t i = 1; i + 1 < stages.size(); ++i)
        run_stage<D, false>(stages[i], tables.length, work, work, work);
      return run_stage<D, true>(stages.back(), tables.length, work, sorted, work);
    }
  }
  for (int j = 0; j < tables.length; ++j) work.set(j, input.complex(j));
  dft_in_place(tables, work);
  for (int i = 0; i < tables.length; ++i) sorted.set(i, work.complex(i));
}

}  // namespace rondo::detail::HWY_NAMESPACE::spectral
HWY_AFTER_NAMESPACE();

#endif
