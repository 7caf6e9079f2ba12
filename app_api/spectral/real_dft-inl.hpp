// The real, sine and cosine transforms of one line in each lane, each by way of a shorter complex one. None normalises.
// They call `input(i)` for an entry, and only after the last such call `output(i, value)` for each result.

#if defined(RONDO_SPECTRAL_REAL_DFT_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef RONDO_SPECTRAL_REAL_DFT_INL
#undef RONDO_SPECTRAL_REAL_DFT_INL
#else
#define RONDO_SPECTRAL_REAL_DFT_INL
#endif

#include "app_api/spectral/dft-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace rondo::detail::HWY_NAMESPACE::spectral {

/// From n real values to the modes 0 to n / 2.
template <class D, class In, class Out>
HWY_NOINLINE HWY_FLATTEN void real_forward(const RealTables<TFromD<D>>& tables, const In input, const Out output,
                                           Work<D> work) {
  using C = ComplexVec<D>;
  const int n = tables.dft.length;
  const int* const positions = tables.dft.positions.data();
  const auto* const twiddles = tables.twiddles.data();
  const Vec<D> zero = hn::Zero(D());
  if (n == tables.length) {
    for (int j = 0; j < n; ++j) work.set(j, {input(j), zero});
    dft_in_place(tables.dft, work);
    output(0, C{work.real(0), zero});
    for (int k = 1; k <= n / 2; ++k) output(k, work.complex(positions[k]));
    return;
  }

  // Modes k and n - k of the pairs give the transforms of the even and the odd values, and a butterfly joins those.
  for (int j = 0; j < n; ++j) work.set(j, {input(2 * j), input(2 * j + 1)});
  work.pace(2 * n);
  dft_in_place(tables.dft, work);
  const C sums = work.complex(0);
  output(0, C{sums.re + sums.im, zero});
  output(n, C{sums.re - sums.im, zero});
  constexpr TFromD<D> half = 0.5;
  for (int k = 1; k <= n / 2; ++k) {
    const C a = work.complex(positions[k]) * half;
    const C b = work.complex(positions[n - k]) * half;
    const C even{a.re + b.re, a.im - b.im};
    const C odd = C{a.re - b.re, a.im + b.im} * twiddles[k];
    output(k, even + odd);
    if (2 * k < n) output(n - k, C{even.re - odd.re, odd.im - even.im});
  }
  work.pace(2 * n);
}

/// From those modes to the values, which it leaves in `work` at `tables.positions`. Mode 0 is the `mean`.
/// The entries go into `work` in reverse, which makes the forward transform a backward one.
template <class D, class In>
HWY_FLATTEN void real_backward(const RealTables<TFromD<D>>& tables, Vec<D> mean, const In input, Work<D> work) {
  using C = ComplexVec<D>;
  const int n = tables.dft.length;
  const auto* const twiddles = tables.twiddles.data();
  if (n == tables.length) {
    work.set(0, {mean, hn::Zero(D())});
    for (int k = 1; k <= n / 2; ++k) {
      const C mode = input(k);
      work.set(n - k, mode);
      work.set(k, {mode.re, hn::Neg(mode.im)});
    }
    return dft_in_place(tables.dft, work);
  }

  const Vec<D> shortest = input(n).re;
  work.set(0, {mean + shortest, mean - shortest});
  for (int k = 1; k <= n / 2; ++k) {
    const C a = input(k);
    const C b = input(n - k);
    const C even{a.re + b.re, a.im - b.im};
    const C odd = times_conj(C{a.re - b.re, a.im + b.im}, twiddles[k]);
    work.set(n - k, even + odd);
    work.set(k, {even.re - odd.re, odd.im - even.im});
  }
  work.pace(2 * n);
  dft_in_place(tables.dft, work);
}

/// Type III: mode k is x(0) + 2 sum of x(j) cos(pi j (k + 1/2) / n). With `alternates`, the odd modes change sign,
/// which makes it the sine transform of the reversed line. It is a real transform that gives the odd modes in rising
/// order, and then the even ones in falling order (Makhoul).
template <class D, class In, class Out>
HWY_NOINLINE HWY_FLATTEN void quarter_forward(const QuarterTables<TFromD<D>>& tables, bool alternates, const In input,
                                              const Out output, Work<D> work) {
  const int n = tables.real.length;
  const auto* const twiddles = tables.twiddles.data();
  const auto turned = [=](int k) HWY_ATTR { return ComplexVec<D>{input(k), input(n - k)} * twiddles[k]; };
  real_backward(tables.real, input(0), turned, work);

  const int* const positions = tables.real.positions.data();
  const Vec<D> sign = hn::Set(D(), alternates ? -1 : 1);
  output(0, work.real(0));
  for (int j = 1; 2 * j <= n; ++j) output(2 * j - 1, sign * work.real(positions[j]));
  for (int j = 1; 2 * j < n; ++j) output(2 * j, work.real(positions[n - j]));
  work.pace(n);
}

/// Type II: value j is 2 sum of x(k) cos(pi j (k + 1/2) / n). It takes the same steps in reverse.
template <class D, class In, class Out>
void quarter_backward(const QuarterTables<TFromD<D>>& tables, bool alternates, In input, Out output, Work<D> work) {
  const int n = tables.real.length;
  const auto* const twiddles = tables.twiddles.data();
  const auto sorted = [=](int j) HWY_ATTR {
    if (2 * j < n) return input(2 * j);
    return hn::Set(D(), alternates ? -1 : 1) * input(2 * (n - j) - 1);
  };
  const auto turned = [=](int k, ComplexVec<D> mode) HWY_ATTR {
    mode = mode * twiddles[k];
    output(k, mode.re + mode.re);
    if (k > 0 && 2 * k < n) output(n - k, hn::Neg(mode.im + mode.im));
  };
  real_forward(tables.real, sorted, turned, work);
}

/// Parts a line of n cells into its even and odd parts about the middle. The one that has the symmetry of the even
/// modes fills the low half of `line`, and the other the high half. The input may be `line` itself.
template <class D, class In>
HWY_NOINLINE HWY_FLATTEN void fold(int n, bool is_sine, const In input, Work<D> line) {
  const Vec<D> sign = hn::Set(D(), is_sine ? -1 : 1);
  for (int j = is_sine ? 1 : 0; j < n / 2; ++j) {
    const Vec<D> low = input(j);
    const Vec<D> high = input(n - j);
    line.set(j, mul_add(sign, high, low));
    line.set(n - j, neg_mul_add(sign, high, low));
  }
  line.pace(n);
  const Vec<D> middle = input(n / 2);
  line.set(n / 2, middle + middle);
}

/// Type I, which is its own inverse. After a fold, the odd modes are a quarter transform of one half, and the even
/// modes are this transform of the other. That takes half the work of transforming the line with its mirror image, and
/// unlike the usual running sum it loses no accuracy.
template <class D, class In, class Out>
void sine_or_cosine(const LineTables<TFromD<D>>& tables, In input, Out output, Work<D> work) {
  const bool is_sine = tables.kind == LineKind::sine;
  const Work<D> line = work.from(tables.work_entries);
  const int count = value_count(tables.kind, tables.cells);
  int n = tables.cells;
  int step = 1;
  if (tables.quarters.empty()) {
    for (int j = 0; j < count; ++j) line.set(j, input(j));
  }
  for (const auto& quarter : tables.quarters) {
    step == 1 ? fold(n, is_sine, input, line) : fold(n, is_sine, [=](int j) HWY_ATTR { return line.real(j); }, line);
    const int start = is_sine ? n / 2 : n;
    const int sign = is_sine ? 1 : -1;
    quarter_forward(
        quarter, is_sine, [=](int j) HWY_ATTR { return line.real(start + sign * j); },
        [=](int k, Vec<D> mode) HWY_ATTR { output((2 * k + 1) * step, mode); }, work);
    n /= 2;
    step *= 2;
  }

  if (is_sine) {
    for (const int wall : {0, n}) line.set(wall, hn::Zero(D()));
  }
  const Vec<D> sign = hn::Set(D(), is_sine ? -1 : 1);
  real_forward(
      tables.real, [=](int j) HWY_ATTR { return j <= n ? sign * line.real(j) : line.real(2 * n - j); },
      [=](int k, ComplexVec<D> mode) HWY_ATTR {
        if (k * step < count) output(k * step, is_sine ? mode.im : mode.re);
      },
      work);
}

}  // namespace rondo::detail::HWY_NAMESPACE::spectral
HWY_AFTER_NAMESPACE();

#endif
