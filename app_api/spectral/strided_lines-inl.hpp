// Any kind of transform, for lines that lie side by side in memory.

#if defined(RONDO_SPECTRAL_COLUMNS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef RONDO_SPECTRAL_COLUMNS_INL
#undef RONDO_SPECTRAL_COLUMNS_INL
#else
#define RONDO_SPECTRAL_COLUMNS_INL
#endif

#include "app_api/spectral/real_dft-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace rondo::detail::HWY_NAMESPACE::spectral {

/// Stores neighbouring vectors. If it `streams` and they fill a cache line, they go past the cache, and must be
/// aligned. Narrower ones need their line in the cache, so it fetches one for later columns.
template <class D, int Count>
HWY_INLINE void store_vectors(const Vec<D> (&vectors)[Count], TFromD<D>* numbers, bool streams) {
  if (sizeof vectors >= cache_line_bytes && streams) {
    for (int i = 0; i < Count; ++i) hn::Stream(vectors[i], D(), numbers + i * lanes<D>);
  } else {
    if (streams) prefetch(reinterpret_cast<const std::byte*>(numbers) + 2 * cache_line_bytes);
    for (int i = 0; i < Count; ++i) hn::StoreU(vectors[i], D(), numbers + i * lanes<D>);
  }
}

/// As many neighbouring lines as there are lanes. Their entry i lies in row i, `offset` numbers from its start.
template <class D>
struct Columns {
  HWY_INLINE Vec<D> real(int i) const { return hn::LoadU(D(), rows[i] + offset); }

  HWY_INLINE ComplexVec<D> complex(int i) const {
    ComplexVec<D> value{real(i), hn::LoadU(D(), rows[i] + offset + lanes<D>)};
    swap_blocks<1>(D(), value.re, value.im);
    return value;
  }

  HWY_INLINE void set(int i, Vec<D> value) const {
    store_vectors<D>({value * hn::Set(D(), scale)}, rows[i] + offset, streams);
  }

  HWY_INLINE void set(int i, ComplexVec<D> value) const {
    value = value * scale;
    swap_blocks<1>(D(), value.re, value.im);
    store_vectors<D>({value.re, value.im}, rows[i] + offset, streams);
  }

  TFromD<D>* const* rows;
  std::ptrdiff_t offset;
  TFromD<D> scale;
  bool streams;
};

template <class D>
void transform_quarter(const LineTables<TFromD<D>>& tables, bool forward, Columns<D> from, Columns<D> to,
                       Work<D> work) {
  // A quarter sine is a quarter cosine that counts its nodes from the other end.
  const bool is_sine = tables.kind == LineKind::quarter_sine;
  const int start = is_sine ? tables.cells : 0;
  const int sign = is_sine ? -1 : 1;
  if (forward) {
    return quarter_forward(
        tables.quarters[0], is_sine, [=](int j) HWY_ATTR { return from.real(start + sign * j); },
        [=](int k, Vec<D> mode) HWY_ATTR { to.set(k, mode); }, work);
  }
  quarter_backward(
      tables.quarters[0], is_sine, [=](int k) HWY_ATTR { return from.real(k); },
      [=](int j, Vec<D> value) HWY_ATTR { to.set(start + sign * j, value); }, work);
  if (is_sine) to.set(0, hn::Zero(D()));
}

template <class D>
HWY_NOINLINE void transform_to_real(const RealTables<TFromD<D>>& tables, const Columns<D> from, const Columns<D> to,
                                    Work<D> work) {
  real_backward(tables, from.complex(0).re, [=](int k) HWY_ATTR { return from.complex(k); }, work);
  const int* const positions = tables.positions.data();
  for (int j = 0, count = tables.length; j < count; ++j)
    to.set(j, interleave_halves<true>(D(), work.real(positions[j])));
  work.pace(tables.length);
}

template <class D>
HWY_NOINLINE void transform_columns(const LineTables<TFromD<D>>& tables, Direction direction, const Columns<D>& from,
                                    const Columns<D>& to, Work<D> work) {
  const bool forward = direction == Direction::forward;
  if (tables.kind == LineKind::complex) {
    dft(tables.dft, direction, from, to, work);
  } else if (tables.kind == LineKind::real && forward) {
    real_forward(
        tables.real, [=](int j) HWY_ATTR { return interleave_halves<false>(D(), from.real(j)); },
        [=](int k, ComplexVec<D> mode) HWY_ATTR { to.set(k, mode); }, work);
  } else if (tables.kind == LineKind::real) {
    transform_to_real(tables.real, from, to, work);
  } else if (tables.kind == LineKind::sine || tables.kind == LineKind::cosine) {
    sine_or_cosine(
        tables, [=](int j) HWY_ATTR { return from.real(j); }, [=](int k, Vec<D> value) HWY_ATTR { to.set(k, value); },
        work);
  } else {
    transform_quarter(tables, forward, from, to, work);
  }
}

}  // namespace rondo::detail::HWY_NAMESPACE::spectral
HWY_AFTER_NAMESPACE();

#endif
