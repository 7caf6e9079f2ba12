#include "launch/deck/interval_arithmetic.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "launch/deck/functions.hpp"

namespace rondo::deck {
namespace {

using Arguments = std::span<const Enclosure>;
using std::numbers::pi;

constexpr Interval all_reals{-unbounded, unbounded};
constexpr Interval not_negative{0, unbounded};

double limited(double value) { return std::clamp(value, -unbounded, unbounded); }
Interval between(double a, double b) { return {limited(std::min(a, b)), limited(std::max(a, b))}; }
Interval hull(Interval a, Interval b) { return {std::min(a.lo, b.lo), std::max(a.hi, b.hi)}; }
Interval operator-(Interval a) { return {-a.hi, -a.lo}; }
Interval operator+(Interval a, Interval b) { return {limited(a.lo + b.lo), limited(a.hi + b.hi)}; }
Interval operator*(Interval a, Interval b) {
  // Most factors are numbers, or the slopes of terms that do not depend on a variable.
  if (a.lo == 0 && a.hi == 0) return {};
  if (b.lo == b.hi) return between(a.lo * b.lo, a.hi * b.lo);
  return hull(between(a.lo * b.lo, a.lo * b.hi), between(a.hi * b.lo, a.hi * b.hi));
}

Enclosure exactly(double value) { return {{value, value}, value}; }

/// The chain rule, for a function that has these values and slopes over the values of its argument.
Enclosure chain(const Enclosure& argument, Interval values, Interval slopes, double centre) {
  Enclosure result{values, limited(centre), argument.change};
  for (Interval& change : result.change) change = change * slopes;
  return result;
}

/// Lets the result jump through all of its values, along the variables on which the cause depends.
Enclosure with_jump(Enclosure result, const Enclosure& cause) {
  constexpr double steepness = 1e30;
  double total = 0;
  for (const Interval change : cause.change) total += change.magnitude();
  for (std::size_t i = 0; i < result.change.size() && total > 0; ++i) {
    const double jump = cause.change[i].magnitude() / total * steepness * result.value.width();
    result.change[i] = result.change[i] + between(-jump, jump);
  }
  return result;
}

Enclosure operator-(Enclosure a) {
  a.value = -a.value;
  a.centre = -a.centre;
  for (Interval& change : a.change) change = -change;
  return a;
}

Enclosure operator+(const Enclosure& a, const Enclosure& b) {
  Enclosure sum{a.value + b.value, limited(a.centre + b.centre)};
  double reach = 0;
  for (std::size_t i = 0; i < sum.change.size(); ++i) {
    sum.change[i] = a.change[i] + b.change[i];
    reach += sum.change[i].magnitude() / 2;
  }
  // Where the terms cancel, the mean value theorem gives far closer bounds than their sum.
  if (reach < sum.value.width() / 4 && sum.value.magnitude() < unbounded && sum.value.lo <= sum.centre &&
      sum.centre <= sum.value.hi) {
    sum.value = {std::max(sum.value.lo, sum.centre - reach), std::min(sum.value.hi, sum.centre + reach)};
  }
  return sum;
}

Enclosure operator-(const Enclosure& a, const Enclosure& b) { return a + -b; }

Enclosure operator*(const Enclosure& a, const Enclosure& b) {
  Enclosure product{a.value * b.value, limited(a.centre * b.centre)};
  for (std::size_t i = 0; i < product.change.size(); ++i) {
    product.change[i] = a.change[i] * b.value + b.change[i] * a.value;
  }
  return product;
}

/// The values of a function that is monotonic on each side of 0.
template <class Function>
Interval image(const Function& function, Interval x) {
  const Interval ends = between(function(x.lo), function(x.hi));
  return x.lo <= 0 && 0 <= x.hi ? hull(ends, between(function(-0.0), function(0.0))) : ends;
}

/// For a function that, like its slope, is monotonic on each side of 0.
template <class Function, class Slope>
Enclosure smooth(const Enclosure& a, const Function& function, const Slope& slope, Interval domain = all_reals) {
  const auto inside = [&](double x) { return std::clamp(x, domain.lo, domain.hi); };
  const Interval x{inside(a.value.lo), inside(a.value.hi)};
  const Enclosure result = chain(a, image(function, x), image(slope, x), function(inside(a.centre)));
  // No finite slope leads to an infinite value.
  return result.value.magnitude() < unbounded ? result : with_jump(result, a);
}

IntervalOperation smooth_operation(double (*function)(double), double (*slope)(double), Interval domain = all_reals) {
  return [=](Arguments a) { return smooth(a[0], function, slope, domain); };
}

/// For a function that rises in steps.
template <class Function>
Enclosure stepped(const Enclosure& a, const Function& function) {
  return with_jump({{function(a.value.lo), function(a.value.hi)}, function(a.centre)}, a);
}

Enclosure power(const Enclosure& a, double n) {
  if (n == 0) return exactly(1);
  if (n == 2) return smooth(a, [](double x) { return x * x; }, [](double x) { return 2 * x; });
  if (n == 0.5)
    return smooth(
        a, [](double x) { return std::sqrt(x); }, [](double x) { return 0.5 / std::sqrt(std::abs(x)); }, not_negative);
  if (n == -1) return smooth(a, [](double x) { return 1 / x; }, [](double x) { return -1 / (x * x); });
  return smooth(
      a, [n](double x) { return std::pow(x, n); }, [n](double x) { return n * std::pow(x, n - 1); },
      n == std::rint(n) ? all_reals : not_negative);
}

Enclosure exponential(const Enclosure& a) {
  const Interval values = between(std::exp(a.value.lo), std::exp(a.value.hi));
  return chain(a, values, values, std::exp(a.centre));
}

Enclosure logarithm(const Enclosure& a) {
  return smooth(a, [](double x) { return std::log(x); }, [](double x) { return 1 / std::abs(x); }, not_negative);
}

/// Whether the interval holds `phase` plus some multiple of the period.
bool meets(Interval x, double phase, double period) {
  return std::ceil((x.lo - phase) / period) <= (x.hi - phase) / period;
}

/// The values of a sine wave that has a crest at `crest`.
Interval wave(Interval x, double crest, Interval at_ends) {
  return {meets(x, crest + pi, 2 * pi) ? -1 : at_ends.lo, meets(x, crest, 2 * pi) ? 1 : at_ends.hi};
}

Interval sines(Interval x) { return wave(x, pi / 2, between(std::sin(x.lo), std::sin(x.hi))); }
Interval cosines(Interval x) { return wave(x, 0, between(std::cos(x.lo), std::cos(x.hi))); }
Enclosure sine(const Enclosure& a) { return chain(a, sines(a.value), cosines(a.value), std::sin(a.centre)); }
Enclosure cosine(const Enclosure& a) { return chain(-a, cosines(a.value), sines(a.value), std::cos(a.centre)); }

Enclosure tangent(const Enclosure& a) {
  const Interval values = meets(a.value, pi / 2, pi) ? all_reals : between(std::tan(a.value.lo), std::tan(a.value.hi));
  return chain(a, values, image([](double t) { return 1 + t * t; }, values), std::tan(a.centre));
}

Enclosure arcsine(const Enclosure& a) {
  return smooth(a, [](double x) { return std::asin(x); }, [](double x) { return 1 / std::sqrt(1 - x * x); }, {-1, 1});
}

Enclosure angle(const Enclosure& y, const Enclosure& x) {
  Enclosure result{{-pi, pi}, std::atan2(y.centre, x.centre)};
  if (x.value.lo <= 0 && y.value.lo <= 0 && 0 <= y.value.hi) return with_jump(with_jump(result, y), x);
  const auto along_x = [&](double at) { return between(std::atan2(at, x.value.lo), std::atan2(at, x.value.hi)); };
  result.value = hull(along_x(y.value.lo), along_x(y.value.hi));
  const Interval scale = power(power(x, 2) + power(y, 2), -1).value;
  for (std::size_t i = 0; i < result.change.size(); ++i) {
    result.change[i] = (x.value * y.change[i] + -(y.value * x.change[i])) * scale;
  }
  return result;
}

/// A result that is `a` in some places and `b` in the others.
Enclosure either(const Enclosure& a, const Enclosure& b, Interval values, double centre) {
  Enclosure result{values, centre};
  for (std::size_t i = 0; i < result.change.size(); ++i) result.change[i] = hull(a.change[i], b.change[i]);
  return result;
}

Enclosure larger(const Enclosure& a, const Enclosure& b) {
  if (a.value.lo >= b.value.hi) return a;
  if (b.value.lo >= a.value.hi) return b;
  return either(a, b, {std::max(a.value.lo, b.value.lo), std::max(a.value.hi, b.value.hi)},
                std::max(a.centre, b.centre));
}

Enclosure is_positive(const Enclosure& a) {
  return stepped(a, [](double x) { return x > 0 ? 1.0 : 0.0; });
}

Enclosure is_not_negative(const Enclosure& a) {
  return stepped(a, [](double x) { return x >= 0 ? 1.0 : 0.0; });
}

Enclosure is_zero(const Enclosure& a) { return is_not_negative(a) * is_not_negative(-a); }
Enclosure is_true(const Enclosure& a) { return exactly(1) - is_zero(a); }

Enclosure conditional(Arguments a) {
  const Enclosure condition = is_true(a[0]);
  const Enclosure& at_centre = condition.centre != 0 ? a[1] : a[2];
  if (condition.value.width() == 0) return at_centre;
  return with_jump(either(a[1], a[2], hull(a[1].value, a[2].value), at_centre.centre), condition);
}

template <class Combine>
Enclosure fold(Arguments a, const Combine& combine) {
  Enclosure result = a[0];
  for (const Enclosure& next : a.subspan(1)) result = combine(result, next);
  return result;
}

Enclosure sum_of(Arguments a) {
  return fold(a, [](const Enclosure& x, const Enclosure& y) { return x + y; });
}

Enclosure general_power(Arguments a) {
  if (a[1].value.width() == 0) return power(a[0], a[1].centre);
  if (a[0].value.lo >= 0) return exponential(a[1] * logarithm(a[0]));
  // A negative base has powers of both signs.
  const double size = exponential(a[1] * logarithm(larger(a[0], -a[0]))).value.hi;
  return with_jump(with_jump({{-size, size}}, a[0]), a[1]);
}

Enclosure rounded_down(const Enclosure& a) {
  return stepped(a, [](double x) { return std::floor(x); });
}

Interval clamped(Interval a, Interval limits) {
  return {std::clamp(a.lo, limits.lo, limits.hi), std::clamp(a.hi, limits.lo, limits.hi)};
}

Enclosure rest_of_division(Arguments a) {
  Enclosure rest = a[0] - a[1] * rounded_down(a[0] * power(a[1], -1));
  rest.value = clamped(rest.value, hull({}, a[1].value));
  rest.centre = std::clamp(rest.centre, rest.value.lo, rest.value.hi);
  return rest;
}

Enclosure length(Arguments a) {
  Enclosure squares = exactly(0);
  for (const Enclosure& component : a) squares = squares + power(component, 2);
  return power(squares, 0.5);
}

/// Each derivative of J or Y is a mean of neighbouring orders. So `most`, which bounds those, also bounds the slope and
/// the curvature.
Enclosure oscillating_bessel(double (*function)(int, double), int n, const Enclosure& x, double most) {
  const double reach = x.value.width() / 2;
  const double middle = x.value.lo + reach;
  const auto around = [&](double value, double slope) {
    return clamped(between(value - reach * slope, value + reach * slope), {-most, most});
  };
  const Interval slopes = around((function(n - 1, middle) - function(n + 1, middle)) / 2, most);
  return chain(x, around(function(n, middle), slopes.magnitude()), slopes,
               function(n, std::clamp(x.centre, x.value.lo, x.value.hi)));
}

template <Bessel Kind>
Enclosure enclose_bessel(Arguments a) {
  const Enclosure& x = a[1];
  const Enclosure unknown = with_jump(with_jump({all_reals}, a[0]), x);
  if (a[0].value.width() > 0 || !is_bessel_order(a[0].centre)) return unknown;
  const int n = static_cast<int>(a[0].centre);
  if (Kind == Bessel::j) return oscillating_bessel(jn, n, x, 1);
  if (Kind == Bessel::y) {
    // The modulus of J + iY falls as x rises, and rises with the order.
    const double most = std::hypot(jn(std::abs(n) + 2, x.value.lo), yn(std::abs(n) + 2, x.value.lo));
    return most < unbounded ? oscillating_bessel(yn, n, x, most) : unknown;
  }
  const auto function = Kind == Bessel::i ? modified_bessel_i : modified_bessel_k;
  const double half = Kind == Bessel::i ? 0.5 : -0.5;
  return smooth(
      x, [&](double at) { return function(n, at); },
      [&](double at) { return half * (function(n - 1, at) + function(n + 1, at)); },
      Kind == Bessel::i ? all_reals : not_negative);
}

}  // namespace

IntervalOperation interval_operation(std::string_view name) {
  static const std::map<std::string_view, IntervalOperation> operations{
      {"+", sum_of},
      {"-", [](Arguments a) { return a[0] - a[1]; }},
      {"*", [](Arguments a) { return a[0] * a[1]; }},
      {"/", [](Arguments a) { return a[0] * power(a[1], -1); }},
      {"^", general_power},
      {"negate", [](Arguments a) { return -a[0]; }},
      {"<", [](Arguments a) { return is_positive(a[1] - a[0]); }},
      {">", [](Arguments a) { return is_positive(a[0] - a[1]); }},
      {"<=", [](Arguments a) { return is_not_negative(a[1] - a[0]); }},
      {">=", [](Arguments a) { return is_not_negative(a[0] - a[1]); }},
      {"==", [](Arguments a) { return is_zero(a[0] - a[1]); }},
      {"!=", [](Arguments a) { return is_true(a[0] - a[1]); }},
      {"&&", [](Arguments a) { return is_true(a[0]) * is_true(a[1]); }},
      {"||", [](Arguments a) { return exactly(1) - is_zero(a[0]) * is_zero(a[1]); }},
      {"!", [](Arguments a) { return is_zero(a[0]); }},
      {"?:", conditional},
      {"mod", rest_of_division},
      {"hypot", length},
      {"bessel_j", enclose_bessel<Bessel::j>},
      {"bessel_y", enclose_bessel<Bessel::y>},
      {"bessel_i", enclose_bessel<Bessel::i>},
      {"bessel_k", enclose_bessel<Bessel::k>},
      {"sum", sum_of},
      {"avg", [](Arguments a) { return sum_of(a) * exactly(1.0 / static_cast<double>(a.size())); }},
      {"max", [](Arguments a) { return fold(a, larger); }},
      {"min",
       [](Arguments a) { return fold(a, [](const Enclosure& x, const Enclosure& y) { return -larger(-x, -y); }); }},
      {"sign", [](Arguments a) { return is_positive(a[0]) - is_positive(-a[0]); }},
      {"floor", [](Arguments a) { return rounded_down(a[0]); }},
      {"ceil", [](Arguments a) { return stepped(a[0], [](double x) { return std::ceil(x); }); }},
      {"rint", [](Arguments a) { return stepped(a[0], [](double x) { return std::floor(x + 0.5); }); }},
      {"abs", smooth_operation([](double x) { return std::abs(x); }, [](double x) { return std::copysign(1.0, x); })},
      {"sqrt", [](Arguments a) { return power(a[0], 0.5); }},
      {"exp", [](Arguments a) { return exponential(a[0]); }},
      {"ln", [](Arguments a) { return logarithm(a[0]); }},
      {"log", [](Arguments a) { return logarithm(a[0]); }},
      {"log2", [](Arguments a) { return logarithm(a[0]) * exactly(std::numbers::log2e); }},
      {"log10", [](Arguments a) { return logarithm(a[0]) * exactly(std::numbers::log10e); }},
      {"sin", [](Arguments a) { return sine(a[0]); }},
      {"cos", [](Arguments a) { return cosine(a[0]); }},
      {"tan", [](Arguments a) { return tangent(a[0]); }},
      {"asin", [](Arguments a) { return arcsine(a[0]); }},
      {"acos", [](Arguments a) { return exactly(pi / 2) - arcsine(a[0]); }},
      {"atan", smooth_operation([](double x) { return std::atan(x); }, [](double x) { return 1 / (1 + x * x); })},
      {"atan2", [](Arguments a) { return angle(a[0], a[1]); }},
      {"sinh", smooth_operation([](double x) { return std::sinh(x); }, [](double x) { return std::cosh(x); })},
      {"cosh", smooth_operation([](double x) { return std::cosh(x); }, [](double x) { return std::sinh(x); })},
      {"tanh",
       smooth_operation([](double x) { return std::tanh(x); }, [](double x) { return std::pow(std::cosh(x), -2); })},
      {"asinh",
       smooth_operation([](double x) { return std::asinh(x); }, [](double x) { return 1 / std::sqrt(x * x + 1); })},
      {"acosh", smooth_operation([](double x) { return std::acosh(x); },
                                 [](double x) { return 1 / std::sqrt(x * x - 1); }, {1, unbounded})},
      {"atanh",
       smooth_operation([](double x) { return std::atanh(x); }, [](double x) { return 1 / (1 - x * x); }, {-1, 1})},
      {"erf", smooth_operation([](double x) { return std::erf(x); },
                               [](double x) { return 2 * std::numbers::inv_sqrtpi * std::exp(-x * x); })},
  };
  const auto found = operations.find(name);
  return found == operations.end() ? nullptr : found->second;
}

}  // namespace rondo::deck
