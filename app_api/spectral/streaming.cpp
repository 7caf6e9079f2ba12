#include "app_api/spectral/streaming.hpp"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace rondo::detail {
namespace {

/// Calls `copy(source, target, bytes)` for each row, and `finish()` after each thread's last.
template <class Real, class Copy, class Finish>
void for_each_row(const PatchOf<Real>& from, const PatchOf<Real>& to, const Box& region, const Copy& copy,
                  const Finish& finish) {
  if (region.empty()) return;
  const Box rows = region.with(0, region.lo.x, region.lo.x + 1);
  const std::size_t bytes = region.extent(0) * sizeof(Real) * to.width;
  const int threads = Kokkos::DefaultHostExecutionSpace().concurrency();
  Kokkos::parallel_for("stream", Kokkos::RangePolicy<Kokkos::DefaultHostExecutionSpace>(0, threads), [&](int thread) {
    for (std::int64_t row = rows.size() * thread / threads; row < rows.size() * (thread + 1) / threads; ++row) {
      const Index3 start = rows.at(row);
      copy(reinterpret_cast<const std::byte*>(from.at(start)), reinterpret_cast<std::byte*>(to.at(start)), bytes);
    }
    finish();
  });
}

}  // namespace

template <class Real>
void stream_in(const PatchOf<Real>& array, const PatchOf<Real>& sheet, const Box& region) {
  constexpr std::size_t cache_line = 64;
  constexpr int rows_ahead = 3;
  const std::int64_t next_row = array.layout.stride(region.extent(1) > 1 ? 1 : 2);
  const std::int64_t ahead = rows_ahead * next_row * array.width * sizeof(Real);
  const auto copy = [ahead](const std::byte* source, std::byte* target, std::size_t bytes) {
    std::size_t done = 0;
    for (; done + cache_line <= bytes; done += cache_line) {
      __builtin_prefetch(source + ahead + done);
      std::memcpy(target + done, source + done, cache_line);
    }
    std::memcpy(target + done, source + done, bytes - done);
  };
  for_each_row(array, sheet, region, copy, [] {});
}

template <class Real>
void stream_out(const PatchOf<Real>& sheet, const PatchOf<Real>& array, const Box& region) {
#ifdef __SSE2__
  const auto copy = [](const std::byte* source, std::byte* target, std::size_t bytes) {
    constexpr std::size_t unit = sizeof(__m128i);
    std::size_t done = std::min(-reinterpret_cast<std::uintptr_t>(target) % unit, bytes);
    std::memcpy(target, source, done);
    for (; done + unit <= bytes; done += unit) {
      _mm_stream_si128(reinterpret_cast<__m128i*>(target + done),
                       _mm_loadu_si128(reinterpret_cast<const __m128i*>(source + done)));
    }
    std::memcpy(target + done, source + done, bytes - done);
  };
  // Such stores are not ordered with others until a fence.
  for_each_row(sheet, array, region, copy, [] { _mm_sfence(); });
#else
  copy_box(sheet, array, region);
#endif
}

template void stream_in(const PatchOf<float>&, const PatchOf<float>&, const Box&);
template void stream_in(const PatchOf<double>&, const PatchOf<double>&, const Box&);
template void stream_out(const PatchOf<float>&, const PatchOf<float>&, const Box&);
template void stream_out(const PatchOf<double>&, const PatchOf<double>&, const Box&);

}  // namespace rondo::detail
