// What the vector kernels need beyond Highway's operations. Like the other -inl files, this one is read once for each
// kind of vector, inside its namespace.

namespace hn = hwy::HWY_NAMESPACE;

using Doubles = hn::CappedTag<double, 8>;
using V = hn::Vec<Doubles>;
constexpr Doubles doubles;
constexpr int lanes = hn::MaxLanes(doubles);

HWY_INLINE V all(double value) { return hn::Set(doubles, value); }
HWY_INLINE V load(const double* values) { return hn::LoadU(doubles, values); }
HWY_INLINE void store(V vector, double* values) { hn::StoreU(vector, doubles, values); }

/// Returns a * b + c with one rounding. Highway's portable vectors would round twice.
template <class Vector>
HWY_INLINE Vector mul_add(Vector a, Vector b, Vector c) {
#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128
  constexpr hn::DFromV<Vector> tag;
  double values[3][hn::MaxLanes(tag)];
  hn::StoreU(a, tag, values[0]);
  hn::StoreU(b, tag, values[1]);
  hn::StoreU(c, tag, values[2]);
  for (std::size_t i = 0; i < hn::MaxLanes(tag); ++i) values[0][i] = std::fma(values[0][i], values[1][i], values[2][i]);
  return hn::LoadU(tag, values[0]);
#else
  return hn::MulAdd(a, b, c);
#endif
}

/// NaN becomes `lo`.
HWY_INLINE V clamp(V vector, double lo, double hi) { return hn::Min(hn::Max(vector, all(lo)), all(hi)); }

/// Stores whole numbers as integers.
HWY_INLINE void store_whole(V vector, std::int32_t* values) {
  constexpr hn::Rebind<std::int32_t, Doubles> integers;
  hn::StoreU(hn::DemoteTo(integers, vector), integers, values);
}

/// Returns the bits of the particles from `first` on.
HWY_INLINE ChunkMask bits_of(hn::Mask<Doubles> mask, int first) {
  std::uint8_t bytes[8];
  hn::StoreMaskBits(doubles, mask, bytes);
  return ChunkMask{bytes[0]} << first;
}

/// Transposes a square of as many vectors as each has lanes.
template <int Size, class Vector>
HWY_INLINE void transpose(Vector (&rows)[Size]) {
  constexpr hn::DFromV<Vector> tag;
  if constexpr (Size == 4) {
    // This takes half the shuffles of the general way.
    const Vector even[2] = {InterleaveLower(tag, rows[0], rows[1]), InterleaveLower(tag, rows[2], rows[3])};
    const Vector odd[2] = {InterleaveUpper(tag, rows[0], rows[1]), InterleaveUpper(tag, rows[2], rows[3])};
    rows[0] = ConcatLowerLower(tag, even[1], even[0]);
    rows[1] = ConcatLowerLower(tag, odd[1], odd[0]);
    rows[2] = ConcatUpperUpper(tag, even[1], even[0]);
    rows[3] = ConcatUpperUpper(tag, odd[1], odd[0]);
  } else if constexpr (Size > 1) {
    for (int round = 1; round < Size; round *= 2) {
      Vector next[Size];
      for (int i = 0; i < Size / 2; ++i) {
        next[i] = ConcatEven(tag, rows[2 * i + 1], rows[2 * i]);
        next[Size / 2 + i] = ConcatOdd(tag, rows[2 * i + 1], rows[2 * i]);
      }
      for (int i = 0; i < Size; ++i) rows[i] = next[i];
    }
  }
}

/// Stores the first lane of each vector, then the second of each, and so on. Three vectors get a fourth of zeros.
template <int Count>
HWY_INLINE void store_interleaved(const V (&vectors)[Count], double* values) {
  if constexpr (Count == 1) store(vectors[0], values);
  if constexpr (Count == 2) hn::StoreInterleaved2(vectors[0], vectors[1], doubles, values);
  if constexpr (Count == 3) hn::StoreInterleaved4(vectors[0], vectors[1], vectors[2], all(0), doubles, values);
  if constexpr (Count == 4) hn::StoreInterleaved4(vectors[0], vectors[1], vectors[2], vectors[3], doubles, values);
}
