#pragma once

#include <cmath>

// The functions of a deck's expressions that the C library lacks. Kernels call the same code as the launcher does.

#if defined(__CUDACC__) || defined(__HIPCC__)
#define RONDO_DECK_FUNCTION __host__ __device__ inline
#else
#define RONDO_DECK_FUNCTION [[gnu::noinline]] inline
#endif

namespace rondo::deck {

/// The result has the sign of the divisor, so a pattern goes on unchanged through 0.
RONDO_DECK_FUNCTION double modulo(double value, double divisor) {
  const double rest = fmod(value, divisor);
  return rest != 0 && (rest < 0) != (divisor < 0) ? rest + divisor : rest;
}

inline constexpr int highest_bessel_order = 100;

RONDO_DECK_FUNCTION bool is_bessel_order(double order) {
  return fabs(order) <= highest_bessel_order && order == floor(order);
}

/// Sums the power series, whose terms all have one sign.
RONDO_DECK_FUNCTION double modified_bessel_i(int order, double x) {
  const int n = order < 0 ? -order : order;
  double term = 1;
  for (int k = 1; k <= n; ++k) term *= x / (2 * k);
  double sum = term;
  for (int k = 1; fabs(term) > 0x1p-54 * fabs(sum); ++k) sum += term *= x * x / (4.0 * k * (k + n));
  return sum;
}

/// Integrates exp(-x cosh t) cosh(n t) over t > 0 for the orders 0 and 1, with trapezoids that are narrow enough to
/// leave only round-off. The recurrence to higher orders is stable.
RONDO_DECK_FUNCTION double modified_bessel_k(int order, double x) {
  if (!(x > 0)) return x == 0 ? HUGE_VAL : NAN;
  if (x > 750) return 0;
  const double width = 1 / sqrt(16 + 3 * x);
  double lower = 0.5;
  double upper = 0.5;
  for (int i = 1;; ++i) {
    const double half = sinh(i * width / 2);
    const double cosh_minus_1 = 2 * half * half;
    if (x * cosh_minus_1 > 45) break;
    const double term = exp(-x * cosh_minus_1);
    lower += term;
    upper += term * (1 + cosh_minus_1);
  }
  for (int n = 1; n <= (order < 0 ? -order : order); ++n) {
    const double next = lower + 2 * n / x * upper;
    lower = upper;
    upper = next;
  }
  return lower * width * exp(-x);
}

enum class Bessel { j, y, i, k };

/// The result is NaN unless `is_bessel_order`.
RONDO_DECK_FUNCTION double bessel(Bessel kind, double order, double x) {
  if (!is_bessel_order(order)) return NAN;
  const int n = static_cast<int>(order);
  if (kind == Bessel::i) return modified_bessel_i(n, x);
  if (kind == Bessel::k) return modified_bessel_k(n, x);
  // A device's library has no negative orders.
  const int size = n < 0 ? -n : n;
  const double value = kind == Bessel::j ? jn(size, x) : yn(size, x);
  return n < 0 && size % 2 == 1 ? -value : value;
}

}  // namespace rondo::deck
