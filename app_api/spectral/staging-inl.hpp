// Lines that cannot be transformed where they lie are *staged*: copied into the cache, so that they lie side by side.
// Stored entry i of each line then begins at vector i times the width.

#if defined(RONDO_SPECTRAL_STAGING_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef RONDO_SPECTRAL_STAGING_INL
#undef RONDO_SPECTRAL_STAGING_INL
#else
#define RONDO_SPECTRAL_STAGING_INL
#endif

#include <algorithm>

#include "app_api/spectral/line_kernel.hpp"
#include "app_api/spectral/strided_lines-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace rondo::detail::HWY_NAMESPACE::spectral {

/// Stages up to a vector of the lines that cross some rows, from the one numbered `first` on.
template <int Width, class D>
HWY_NOINLINE void stage_columns(const Rows<TFromD<D>> rows, int first, int count, const Work<D> staging) {
  for (int i = 0; i < rows.count; ++i) {
    for (int part = 0; part < Width; ++part) {
      staging.set(i * Width + part,
                  load_up_to(D(), rows.starts[i] + first * Width + part * lanes<D>, count * Width - part * lanes<D>));
    }
  }
  staging.pace(rows.count * Width);
}

template <int Width, class D>
HWY_NOINLINE void unstage_columns(const Rows<TFromD<D>> rows, int first, int count, const Work<D> staging,
                                  bool streams) {
  for (int i = 0; i < rows.count; ++i) {
    TFromD<D>* const entry = rows.starts[i] + first * Width;
    Vec<D> vectors[Width];
    for (int part = 0; part < Width; ++part) vectors[part] = staging.real(i * Width + part);
    if (count == lanes<D>) {
      store_vectors<D>(vectors, entry, streams);
    } else {
      for (int part = 0; part < Width; ++part)
        store_up_to(vectors[part], D(), entry + part * lanes<D>, count * Width - part * lanes<D>);
    }
  }
  staging.pace(rows.count * Width);
}

/// Returns a row for each vector of a square, from the one numbered `first` on. Those past the last row repeat it.
template <int Width, class D>
std::array<TFromD<D>*, lanes<D>> rows_of_square(const Rows<TFromD<D>>& rows, std::size_t first) {
  std::array<TFromD<D>*, lanes<D>> starts;
  for (int i = 0; i < lanes<D>; ++i) {
    starts[i] = rows.starts[std::min(first + (Width == 2 ? interleaved_source<D>(i) : i), rows.starts.size() - 1)];
  }
  return starts;
}

/// Stages up to a vector of rows that are lines, by transposing them square by square.
template <int Width, class D>
HWY_NOINLINE HWY_FLATTEN void stage_rows(const Rows<TFromD<D>>& rows, std::size_t first, const Work<D> staging) {
  const std::array starts = rows_of_square<Width, D>(rows, first);
  for (int done = 0, numbers = rows.count * Width; done < numbers; done += lanes<D>) {
    Vec<D> square[lanes<D>];
    repeat<lanes<D>>(lanes<D>, [&](int i) HWY_ATTR { square[i] = load_up_to(D(), starts[i] + done, numbers - done); });
    transpose<Width>(D(), square);
    repeat<lanes<D>>(lanes<D>, [&](int i) HWY_ATTR { staging.set(done + i, square[i]); });
    staging.pace(lanes<D>);
  }
}

template <int Width, class D>
HWY_NOINLINE HWY_FLATTEN void unstage_rows(const Rows<TFromD<D>>& rows, std::size_t first, const Work<D> staging,
                                           bool streams) {
  const std::array starts = rows_of_square<Width, D>(rows, first);
  // A store must first read its cache line, unless it streams. The next square's rows most likely lie this far on.
  const std::ptrdiff_t ahead = rows.starts.size() > 1 ? (rows.starts[1] - rows.starts[0]) * lanes<D> : 0;
  for (int done = 0, numbers = rows.count * Width; done < numbers; done += lanes<D>) {
    Vec<D> square[lanes<D>];
    repeat<lanes<D>>(lanes<D>, [&](int i) HWY_ATTR { square[i] = staging.real(done + i); });
    transpose<Width>(D(), square);
    repeat<lanes<D>>(lanes<D>, [&](int i) HWY_ATTR {
      if (lanes<D> > 1 && streams && done + lanes<D> <= numbers) return hn::Stream(square[i], D(), starts[i] + done);
      prefetch(starts[i] + done + ahead);
      store_up_to(square[i], D(), starts[i] + done, numbers - done);
    });
    staging.pace(lanes<D>);
  }
}

/// Replaces staged complex entries by their real parts.
template <class D>
void narrow_staged(int count, const Work<D> staging) {
  for (int i = 0; i < count; ++i) {
    ComplexVec<D> entry = staging.complex(i);
    swap_blocks<1>(D(), entry.re, entry.im);
    staging.set(i, interleave_halves<true>(D(), entry.re));
  }
  staging.pace(count);
}

template <class D>
void widen_staged(int count, const Work<D> staging) {
  for (int i = count - 1; i >= 0; --i) {
    ComplexVec<D> entry{interleave_halves<false>(D(), staging.real(i)), hn::Zero(D())};
    swap_blocks<1>(D(), entry.re, entry.im);
    staging.set(i, entry);
  }
  staging.pace(count);
}

}  // namespace rondo::detail::HWY_NAMESPACE::spectral
HWY_AFTER_NAMESPACE();

#endif
