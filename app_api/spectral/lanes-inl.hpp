// Arithmetic and shuffles on vectors of real and of complex numbers. `D` is the Highway tag of a vector.
// Highway includes this file, like the other -inl files, once for each kind of vector.

#if defined(RONDO_SPECTRAL_LANES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef RONDO_SPECTRAL_LANES_INL
#undef RONDO_SPECTRAL_LANES_INL
#else
#define RONDO_SPECTRAL_LANES_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>

#include "app_api/spectral/read_ahead.hpp"

HWY_BEFORE_NAMESPACE();
namespace rondo::detail::HWY_NAMESPACE::spectral {

namespace hn = hwy::HWY_NAMESPACE;
using hn::TFromD;
using hn::Vec;

template <class D>
inline constexpr int lanes = static_cast<int>(hn::MaxLanes(D()));

/// Highway's portable vectors round the product in a multiply-add.
inline constexpr bool has_fused_vectors = HWY_NATIVE_FMA && HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128;

/// Returns a b + c, rounded once on any CPU. Where vectors do not fuse, they must have one lane.
template <class V>
HWY_INLINE V mul_add(V a, V b, V c) {
  if constexpr (has_fused_vectors) {
    return hn::MulAdd(a, b, c);
  } else {
    return hn::Set(hn::DFromV<V>(), std::fma(hn::GetLane(a), hn::GetLane(b), hn::GetLane(c)));
  }
}

/// Returns c - a b in the same way.
template <class V>
HWY_INLINE V neg_mul_add(V a, V b, V c) {
  if constexpr (has_fused_vectors) {
    return hn::NegMulAdd(a, b, c);
  } else {
    return mul_add(hn::Neg(a), b, c);
  }
}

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

/// Swaps the odd blocks of `a` with the even blocks of `b`. A block has this many lanes.
template <int Block, class D>
HWY_INLINE void swap_blocks(D d, Vec<D>& a, Vec<D>& b) {
  [[maybe_unused]] const Vec<D> old = a;
  if constexpr (Block == lanes<D>) {
    return;
  } else if constexpr (Block * sizeof(TFromD<D>) == 4) {
    a = OddEven(DupEven(b), old);
    b = OddEven(b, DupOdd(old));
  } else if constexpr (Block * sizeof(TFromD<D>) == 8) {
    const hn::Repartition<double, D> wide;
    a = hn::BitCast(d, InterleaveLower(wide, hn::BitCast(wide, old), hn::BitCast(wide, b)));
    b = hn::BitCast(d, InterleaveUpper(wide, hn::BitCast(wide, old), hn::BitCast(wide, b)));
  } else if constexpr (2 * Block == lanes<D>) {
    a = ConcatLowerLower(d, b, old);
    b = ConcatUpperUpper(d, b, old);
  } else {
    a = OddEvenBlocks(SwapAdjacentBlocks(b), old);
    b = OddEvenBlocks(b, SwapAdjacentBlocks(old));
  }
}

/// Transposes a square of vectors. With a `Block` of 2, pairs of lanes stay together.
template <int Block, class D>
HWY_INLINE void transpose(D d, Vec<D>* square) {
  if constexpr (Block < lanes<D>) {
#pragma GCC unroll 16
    for (int i = 0; i < lanes<D>; ++i) {
      if ((i & Block) == 0) swap_blocks<Block>(d, square[i], square[i + Block]);
    }
    transpose<2 * Block>(d, square);
  }
}

/// One `swap_blocks` parts two vectors of interleaved complex numbers into real and imaginary parts, but deals them to
/// the lanes from each vector in turn. This returns which of the numbers a lane gets.
template <class D>
constexpr int dealt_to(int lane) {
  return lane / 2 + lane % 2 * (lanes<D> / 2);
}

/// Deals real numbers to the lanes in the same way, or undoes that.
template <bool Undo, class D>
HWY_INLINE Vec<D> deal(D d, Vec<D> numbers) {
  if constexpr (lanes<D> > 2) {
    std::array<hwy::MakeSigned<TFromD<D>>, lanes<D>> sources;
#pragma GCC unroll 16
    for (int i = 0; i < lanes<D>; ++i) sources[Undo ? dealt_to<D>(i) : i] = Undo ? i : dealt_to<D>(i);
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
