// The vectors of the particle kernels, which hold a particle in each lane. Like the other -inl files of this folder,
// this one is read once for each kind of vector, inside its namespace.

using Doubles = hn::CappedTag<double, 8>;
using V = hn::Vec<Doubles>;
constexpr Doubles doubles;
constexpr int lanes = hn::MaxLanes(doubles);

HWY_INLINE V all(double value) { return hn::Set(doubles, value); }
HWY_INLINE V load(const double* values) { return hn::LoadU(doubles, values); }
HWY_INLINE void store(V vector, double* values) { hn::StoreU(vector, doubles, values); }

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

/// Stores the first lane of each vector, then the second of each, and so on. Three vectors get a fourth of zeros.
template <int Count>
HWY_INLINE void store_interleaved(const V (&vectors)[Count], double* values) {
  if constexpr (Count == 1) store(vectors[0], values);
  if constexpr (Count == 2) hn::StoreInterleaved2(vectors[0], vectors[1], doubles, values);
  if constexpr (Count == 3) hn::StoreInterleaved4(vectors[0], vectors[1], vectors[2], all(0), doubles, values);
  if constexpr (Count == 4) hn::StoreInterleaved4(vectors[0], vectors[1], vectors[2], vectors[3], doubles, values);
}
