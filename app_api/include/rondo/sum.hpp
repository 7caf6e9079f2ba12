#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <span>
#include <string>

#include <rondo/detail/chunks.hpp>
#include <rondo/grid.hpp>
#include <rondo/kernel.hpp>

namespace rondo {

namespace detail {

/// Adds up `term(i)` in eight separate sums, which a compiler may put in vector registers.
template <class Term>
KOKKOS_FORCEINLINE_FUNCTION double sum_in_lanes(int count, const Term& term) {
  double lanes[8]{};
  int i = 0;
  for (; i + 8 <= count; i += 8) {
    for (int lane = 0; lane < 8; ++lane) lanes[lane] += term(i + lane);
  }
  double rest = 0;
  for (; i < count; ++i) rest += term(i);
  return ((lanes[0] + lanes[4]) + (lanes[2] + lanes[6])) + ((lanes[1] + lanes[5]) + (lanes[3] + lanes[7])) + rest;
}

/// Returns a number r such that (x + r) - r rounds x to a multiple of a quantum. Such multiples add up exactly, in any
/// order, as long as their sizes together stay within `bound`.
KOKKOS_INLINE_FUNCTION double rounder_for(double bound) {
  std::uint64_t bits = 0;
  memcpy(&bits, &bound, sizeof bits);
  bits &= std::uint64_t{0x7ff} << 52;
  double power_of_two = 0;
  memcpy(&power_of_two, &bits, sizeof bits);
  return 6 * power_of_two;
}

}  // namespace detail

/// A sum of doubles that is never rounded, and so does not depend on the order of its terms. It works in kernels, and
/// `Communicator::allreduce` adds those of all ranks.
class ExactSum {
 public:
  KOKKOS_FUNCTION void add(double term) {
    std::int64_t bits = 0;
    memcpy(&bits, &term, sizeof bits);
    const int field = static_cast<int>(bits >> 52) & 0x7ff;
    if (field == 0x7ff) {
      not_finite_ += term;
      return;
    }
    const int exponent = field == 0 ? 1 : field;
    const std::int64_t size = (bits & ((one << 52) - 1)) | (field == 0 ? 0 : one << 52);
    const std::int64_t significand = bits < 0 ? -size : size;
    digits_[exponent / 32] += (significand << exponent % 32) & digit_mask;
    digits_[exponent / 32 + 1] += significand >> (32 - exponent % 32);
    if (++uncarried_ == 1000) carry();
  }

  /// Adds many terms, several times as fast. It overwrites them.
  KOKKOS_FUNCTION void add(double* terms, int count) {
    if (count >= 16 && add_leading_bits(terms, count)) return;
    for (int i = 0; i < count; ++i) {
      if (terms[i] != 0) add(terms[i]);
    }
  }

  /// The sum, to within a unit in the last place.
  double value() const;

  friend ExactSum operator+(ExactSum a, const ExactSum& b);

 private:
  static constexpr std::int64_t one = 1;
  static constexpr std::int64_t digit_mask = (one << 32) - 1;
  static constexpr int digit_count = 67;

  /// Takes out of each term the part that lies within about 2^-95 of their total size, as two numbers that add up
  /// without rounding. Tells whether that leaves only zeros.
  KOKKOS_FUNCTION bool add_leading_bits(double* terms, int count) {
    const double all = detail::sum_in_lanes(count, [&](int i) { return fabs(terms[i]); });
    if (!(all < 1e300)) return false;
    const double coarse = detail::rounder_for(all);
    add_multiples(terms, count, coarse);
    add_multiples(terms, count, detail::rounder_for(coarse * 0x1p-52 * count));
    return detail::sum_in_lanes(count, [&](int i) { return fabs(terms[i]); }) == 0;
  }

  /// Takes out of each term the nearest multiple of the rounder's quantum.
  KOKKOS_FORCEINLINE_FUNCTION void add_multiples(double* terms, int count, double rounder) {
    add(detail::sum_in_lanes(count, [&](int i) {
      const double leading = (terms[i] + rounder) - rounder;
      terms[i] -= leading;
      return leading;
    }));
  }

  /// Leaves 32 bits in each digit but the last, which takes the sign.
  KOKKOS_FUNCTION void carry() {
    for (int i = 0; i + 1 < digit_count; ++i) {
      digits_[i + 1] += digits_[i] >> 32;
      digits_[i] &= digit_mask;
    }
    uncarried_ = 0;
  }

  /// Digit i counts units of 2^(32 i - 1075). A term adds at most 2^52 to one, so 2047 terms cannot overflow it.
  std::int64_t digits_[digit_count]{};
  std::int64_t uncarried_ = 0;
  double not_finite_ = 0;
};

namespace detail {

template <int N>
struct Subtotals {
  bool is_exact = false;
  double rounded[N]{};
  ExactSum exact[N]{};
};

}  // namespace detail

/// What one thread adds its terms to, in `global_sums`.
template <int N>
class PartialSums {
 public:
  KOKKOS_FUNCTION explicit PartialSums(detail::Subtotals<N>& sums) : sums_(sums) {}

  KOKKOS_FUNCTION void add(int number, double term) {
    if (sums_.is_exact) {
      sums_.exact[number].add(term);
    } else {
      sums_.rounded[number] += term;
    }
  }

  /// This may overwrite the terms.
  KOKKOS_FUNCTION void add(int number, double* terms, int count) {
    if (sums_.is_exact) {
      sums_.exact[number].add(terms, count);
    } else {
      sums_.rounded[number] += detail::sum_in_lanes(count, [&](int i) { return terms[i]; });
    }
  }

  /// Adds `term(i)` for each item of the chunk.
  template <class Term>
  KOKKOS_FORCEINLINE_FUNCTION void add_over(detail::Chunk chunk, int number, const Term& term) {
    if (sums_.is_exact) {
      double terms[detail::Chunk::longest];
      detail::for_each_in(chunk, [&](int i) { terms[i] = term(i); });
      sums_.exact[number].add(terms, chunk.length);
    } else {
      sums_.rounded[number] += detail::sum_in_lanes(chunk.length, term);
    }
  }

 private:
  detail::Subtotals<N>& sums_;
};

/// The ranks that a sum runs over, and whether it is exact. A sum over a grid is exact if the grid is reproducible,
/// and one over a bare communicator always is.
struct SumScope {
  SumScope(const Grid& grid) : ranks(grid.ranks()), exact(grid.reproducible()) {}
  SumScope(const Communicator& all) : ranks(all) {}
  /// The sums run over this rank alone, with no message. They are also left in `own`, which a later reduction can add
  /// up without rounding.
  SumScope(const Grid& grid, std::span<ExactSum> own) : ranks(grid.ranks()), exact(grid.reproducible()), shares(own) {}

  const Communicator& ranks;
  bool exact = true;
  std::span<ExactSum> shares{};
};

namespace detail {

/// Adds up the subtotals of all threads and ranks. Collective.
template <int N>
std::array<double, N> total_of(SumScope scope, std::span<const Subtotals<N>> parts) {
  std::array<double, N> totals{};
  std::array<ExactSum, N> exact{};
  for (const Subtotals<N>& part : parts) {
    for (int k = 0; k < N; ++k) {
      totals[k] += part.rounded[k];
      if (scope.exact) exact[k] = exact[k] + part.exact[k];
    }
  }
  if (!scope.shares.empty()) {
    for (int k = 0; k < N; ++k) {
      if (scope.exact) {
        totals[k] = exact[k].value();
      } else {
        exact[k].add(totals[k]);
      }
      scope.shares[k] = exact[k];
    }
  } else if (scope.exact) {
    scope.ranks.allreduce(exact, exact);
    std::ranges::transform(exact, totals.begin(), &ExactSum::value);
  } else {
    scope.ranks.allreduce(totals, totals);
  }
  return totals;
}

}  // namespace detail

/// Takes N sums at once. The kernel `add_terms(i, PartialSums<N>&)` runs for i from 0 to this rank's `count`.
/// Collective. Every sum that the framework reports passes through here or through an ExactSum.
template <int N, class AddTerms>
std::array<double, N> global_sums(const std::string& label, SumScope scope, std::int64_t count,
                                  const AddTerms& add_terms) {
  const std::int64_t parts = std::min(Kokkos::DefaultExecutionSpace().concurrency(), 4096);
  const Storage<detail::Subtotals<N>> partials = allocate<detail::Subtotals<N>>(label, parts);
  const bool is_exact = scope.exact;
  Kokkos::parallel_for(
      label, Range(0, parts), KOKKOS_LAMBDA(std::int64_t part) {
        const AddTerms local = add_terms;  // NOLINT(performance-unnecessary-copy-initialization)
        detail::Subtotals<N> subtotals{is_exact};
        PartialSums<N> sums(subtotals);
        const std::int64_t end = count * (part + 1) / parts;
        for (std::int64_t i = count * part / parts; i < end; ++i) local(i, sums);
        partials(part) = subtotals;
      });

  const auto host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), partials);
  return detail::total_of<N>(scope, {host.data(), host.size()});
}

/// Adds up the kernel `term(i)` for i from 0 to this rank's `count`, and then over the ranks. Collective.
template <class Term>
double global_sum(const std::string& label, SumScope scope, std::int64_t count, const Term& term) {
  const auto add_chunk = KOKKOS_LAMBDA(std::int64_t number, PartialSums<1>& sums) {
    const detail::Chunk chunk(number, 0, count);
    double terms[detail::Chunk::longest];
    for (int i = 0; i < chunk.length; ++i) terms[i] = term(chunk.first + i);
    sums.add(0, terms, chunk.length);
  };
  return global_sums<1>(label, scope, detail::Chunk::needed_for(count), add_chunk)[0];
}

}  // namespace rondo
