// What the vector kernels of particles and transforms need beyond Highway's operations.
// Highway includes this file, like the other -inl files, once for each kind of vector.

#if defined(RONDO_ARRAY_VECTORS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef RONDO_ARRAY_VECTORS_INL
#undef RONDO_ARRAY_VECTORS_INL
#else
#define RONDO_ARRAY_VECTORS_INL
#endif

#include <hwy/highway.h>

#include <cmath>

HWY_BEFORE_NAMESPACE();
namespace rondo::detail::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using hn::TFromD;
using hn::Vec;

/// Highway's portable vectors round the product in a multiply-add.
inline constexpr bool has_fused_vectors = HWY_NATIVE_FMA && HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128;

/// Returns a b + c, rounded once on any CPU.
template <class V>
HWY_INLINE V mul_add(V a, V b, V c) {
  if constexpr (has_fused_vectors) {
    return hn::MulAdd(a, b, c);
  } else {
    constexpr hn::DFromV<V> d;
    hn::TFromV<V> terms[3][hn::MaxLanes(d)];
    hn::StoreU(a, d, terms[0]);
    hn::StoreU(b, d, terms[1]);
    hn::StoreU(c, d, terms[2]);
    for (std::size_t i = 0; i < hn::MaxLanes(d); ++i) terms[0][i] = std::fma(terms[0][i], terms[1][i], terms[2][i]);
    return hn::LoadU(d, terms[0]);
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

/// Swaps the odd blocks of `a` with the even blocks of `b`. A block has this many lanes.
template <int Block, class D>
HWY_INLINE void swap_blocks(D d, Vec<D>& a, Vec<D>& b) {
  constexpr int lanes = hn::MaxLanes(D());
  [[maybe_unused]] const Vec<D> old = a;
  if constexpr (Block == lanes) {
    return;
  } else if constexpr (Block * sizeof(TFromD<D>) == 4) {
    a = OddEven(DupEven(b), old);
    b = OddEven(b, DupOdd(old));
  } else if constexpr (Block * sizeof(TFromD<D>) == 8) {
    const hn::Repartition<double, D> wide;
    a = hn::BitCast(d, InterleaveLower(wide, hn::BitCast(wide, old), hn::BitCast(wide, b)));
    b = hn::BitCast(d, InterleaveUpper(wide, hn::BitCast(wide, old), hn::BitCast(wide, b)));
  } else if constexpr (2 * Block == lanes) {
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
  constexpr int lanes = hn::MaxLanes(D());
  if constexpr (Block < lanes) {
#pragma GCC unroll 16
    for (int i = 0; i < lanes; ++i) {
      if ((i & Block) == 0) swap_blocks<Block>(d, square[i], square[i + Block]);
    }
    transpose<2 * Block>(d, square);
  }
}

}  // namespace rondo::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
