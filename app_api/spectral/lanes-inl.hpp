// Vectors of complex numbers, and arrays of them. `D` is the Highway tag of a vector.

#if defined(RONDO_SPECTRAL_LANES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef RONDO_SPECTRAL_LANES_INL
#undef RONDO_SPECTRAL_LANES_INL
#else
#define RONDO_SPECTRAL_LANES_INL
#endif

#include <algorithm>
#include <array>
#include <complex>

#include "app_api/array/vectors-inl.hpp"
#include "app_api/spectral/read_ahead.hpp"

HWY_BEFORE_NAMESPACE();
namespace rondo::detail::HWY_NAMESPACE::spectral {

template <class D>
inline constexpr int lanes = static_cast<int>(hn::MaxLanes(D()));

/// A complex number in each lane.
template <class D>
struct ComplexVec {
  // GCC would compile an implicit constructor for the baseline CPU, and could not inline NEON's into it.
  HWY_INLINE ComplexVec() {}
  HWY_INLINE ComplexVec(Vec<D> real, Vec<D> imaginary) : re(real), im(imaginary) {}

  Vec<D> re;
  Vec<D> im;
};

template <class D>
HWY_INLINE ComplexVec<D> operator+(ComplexVec<D> a, ComplexVec<D> b) {
  return {a.re + b.re, a.im + b.im};
}

template <class D>
HWY_INLINE ComplexVec<D> operator-(ComplexVec<D> a, ComplexVec<D> b) {
  return {a.re - b.re, a.im - b.im};
}

template <class D>
HWY_INLINE ComplexVec<D> operator*(ComplexVec<D> a, TFromD<D> factor) {
  return {a.re * hn::Set(D(), factor), a.im * hn::Set(D(), factor)};
}

template <class D>
HWY_INLINE ComplexVec<D> operator*(ComplexVec<D> a, const std::complex<TFromD<D>>& factor) {
  const Vec<D> re = hn::Set(D(), factor.real());
  const Vec<D> im = hn::Set(D(), factor.imag());
  return {neg_mul_add(a.im, im, a.re * re), mul_add(a.re, im, a.im * re)};
}

/// Returns a times the conjugate of the factor.
template <class D>
HWY_INLINE ComplexVec<D> times_conj(ComplexVec<D> a, const std::complex<TFromD<D>>& factor) {
  const Vec<D> re = hn::Set(D(), factor.real());
  const Vec<D> im = hn::Set(D(), factor.imag());
  return {mul_add(a.im, im, a.re * re), neg_mul_add(a.re, im, a.im * re)};
}

/// Returns a + i b.
template <class D>
HWY_INLINE ComplexVec<D> plus_i(ComplexVec<D> a, ComplexVec<D> b) {
  return {a.re - b.im, a.im + b.re};
}

/// Returns a - i b.
template <class D>
HWY_INLINE ComplexVec<D> minus_i(ComplexVec<D> a, ComplexVec<D> b) {
  return {a.re + b.im, a.im - b.re};
}

/// Returns a + factor b.
template <class D>
HWY_INLINE ComplexVec<D> plus_scaled(ComplexVec<D> a, TFromD<D> factor, ComplexVec<D> b) {
  return {mul_add(b.re, hn::Set(D(), factor), a.re), mul_add(b.im, hn::Set(D(), factor), a.im)};
}

/// One `swap_blocks` parts two vectors of interleaved complex numbers into real and imaginary parts, but the lanes
/// then take numbers from the two vectors in turn. This returns which of the numbers a lane gets.
template <class D>
constexpr int interleaved_source(int lane) {
  return lane / 2 + lane % 2 * (lanes<D> / 2);
}

/// Puts real numbers into the same order, or undoes that.
template <bool Undo, class D>
HWY_INLINE Vec<D> interleave_halves(D d, Vec<D> numbers) {
  if constexpr (lanes<D> > 2) {
    std::array<hwy::MakeSigned<TFromD<D>>, lanes<D>> sources;
#pragma GCC unroll 16
    for (int i = 0; i < lanes<D>; ++i)
      sources[Undo ? interleaved_source<D>(i) : i] = Undo ? i : interleaved_source<D>(i);
    return hn::TableLookupLanes(numbers, hn::SetTableIndices(d, sources.data()));
  }
  return numbers;
}

/// Loads at most so many lanes, and zeroes the rest.
template <class D>
HWY_INLINE Vec<D> load_up_to(D d, const TFromD<D>* numbers, int count) {
  if (HWY_LIKELY(count >= lanes<D>)) return hn::LoadU(d, numbers);
  if constexpr (HWY_MEM_OPS_MIGHT_FAULT) {
    std::array<TFromD<D>, lanes<D>> all{};
    for (int i = 0; i < lanes<D>; ++i) {
      if (i < count) all[i] = numbers[i];
    }
    return hn::LoadU(d, all.data());
  }
  return hn::MaskedLoad(hn::FirstN(d, std::max(count, 0)), d, numbers);
}

template <class D>
HWY_INLINE void store_up_to(Vec<D> vector, D d, TFromD<D>* numbers, int count) {
  if (HWY_LIKELY(count >= lanes<D>)) return hn::StoreU(vector, d, numbers);
  if constexpr (HWY_MEM_OPS_MIGHT_FAULT) {
    std::array<TFromD<D>, lanes<D>> all;
    hn::StoreU(vector, d, all.data());
    for (int i = 0; i < lanes<D>; ++i) {
      if (i < count) numbers[i] = all[i];
    }
  } else {
    hn::BlendedStore(vector, hn::FirstN(d, std::max(count, 0)), d, numbers);
  }
}

/// An aligned array of vectors in the cache, which holds real or complex entries.
template <class D>
struct Work {
  HWY_INLINE Vec<D> real(int i) const { return hn::Load(D(), data + std::ptrdiff_t{i} * lanes<D>); }
  HWY_INLINE void set(int i, Vec<D> value) const { hn::Store(value, D(), data + std::ptrdiff_t{i} * lanes<D>); }
  HWY_INLINE ComplexVec<D> complex(int i) const { return {from(i).real(0), from(i).real(1)}; }
  HWY_INLINE void set(int i, ComplexVec<D> value) const {
    from(i).set(0, value.re);
    from(i).set(1, value.im);
  }
  /// The part that begins at a complex entry.
  HWY_INLINE Work from(int i) const { return {data + std::ptrdiff_t{i} * 2 * lanes<D>, read_ahead}; }
  /// A loop calls this with the count of the vectors that it has handled: after each round if that is much work, and
  /// otherwise at its end.
  HWY_INLINE void pace(int vectors) const { read_ahead->advance(vectors); }

  TFromD<D>* data;
  ReadAhead* read_ahead;
};

}  // namespace rondo::detail::HWY_NAMESPACE::spectral
HWY_AFTER_NAMESPACE();

#endif
