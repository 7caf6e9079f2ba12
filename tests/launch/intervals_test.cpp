#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "launch/deck/interval_expression.hpp"

namespace rondo::deck {
namespace {

using Ranges = std::array<Interval, 4>;

/// Every operator and function of docs/decks.md, with and without muparser's optimiser, which && turns off.
constexpr std::array interval_formulas{"x + y - 2 * z / t",
                                       "3 * x + 1 - (+y) * -z",
                                       "x^2 + y^3 - z^4 + t^-2 + x^-3 + x * x",
                                       "abs(x)^1.5 + 2^y + abs(z)^t + (-2)^floor(x)",
                                       "(x < y) + 2 * (y <= z) + 4 * (z > t) + 8 * (t >= x)",
                                       "(floor(x) == 1) + 2 * (ceil(y) != 0) + rint(z) + sign(t)",
                                       "x > 0 && y^2 < 2 || 3 * z > 1",
                                       "x > y ? (z > 0 ? t : 2) : -z",
                                       "sqrt(x) + exp(y)",
                                       "log(x) + ln(y) + log2(z) + log10(t)",
                                       "sin(3 * x) + cos(2 * y) * z",
                                       "tan(x)",
                                       "asin(x / 3) + 2 * acos(y / 3) + atan(z)",
                                       "atan2(y, x)",
                                       "sinh(x) + cosh(y) + tanh(z) + erf(t)",
                                       "asinh(x) + acosh(y) + atanh(z / 3)",
                                       "min(x, y, 1) + max(z, t) + sum(x, 2) - avg(y, z, t)",
                                       "mod(x, 0.6) + mod(y, z) + hypot(x, y, t)",
                                       "if(!(x > 0), pow(y, 2), z)",
                                       "bessel_j(0, 3 * x) + bessel_j(-3, y)",
                                       "bessel_y(0, x) + bessel_y(2, 4 * y)",
                                       "bessel_i(0, x) + bessel_i(1, y)",
                                       "bessel_k(0, x) + bessel_k(3, y)",
                                       "x^2 - 2 * x * y + y^2"};

Enclosure enclose(const std::string& formula, const Ranges& box) {
  return IntervalExpression(Expression({"key", formula, "test"}, {}))(box);
}

Ranges random_box(std::mt19937& engine, double largest_width) {
  std::uniform_real_distribution<double> unit;
  Ranges box;
  for (Interval& range : box) {
    range.lo = 6 * unit(engine) - 3;
    range.hi = range.lo + largest_width * unit(engine);
  }
  return box;
}

TEST(Intervals, HoldTheValuesAndTheSlopesInABox) {
  std::mt19937 engine;
  std::uniform_real_distribution<double> unit;
  for (const std::string formula : interval_formulas) {
    Expression expression({"key", formula, "test"}, {});
    const IntervalExpression intervals(expression);
    int checked = 0;
    for (int trial = 0; trial < 4000; ++trial) {
      const Ranges box = random_box(engine, trial % 2 == 0 ? 2 : 0.1);
      const Enclosure bounds = intervals(box);
      Variables from{};
      for (int i = 0; i < 4; ++i) from[i] = std::lerp(box[i].lo, box[i].hi, unit(engine));
      const int along = trial / 2 % 4;
      Variables to = from;
      to[along] = from[along] - box[along].lo > box[along].hi - from[along] ? box[along].lo : box[along].hi;
      const double value = expression(from);
      const double change = (expression(to) - value) / (to[along] - from[along]) * box[along].width();
      if (!std::isfinite(change)) continue;
      const double slack = 1e-9 * (1 + std::abs(value));
      ASSERT_TRUE(bounds.value.lo - slack <= value && value <= bounds.value.hi + slack) << formula;
      // Across a pole, the slopes say nothing of a difference.
      ASSERT_TRUE(bounds.value.width() > 1e100 ||
                  (bounds.change[along].lo - slack <= change && change <= bounds.change[along].hi + slack))
          << formula;
      ++checked;
    }
    EXPECT_GT(checked, 100) << formula;
  }
}

TEST(Intervals, CloseInOnAPoint) {
  const Variables point{1.3, 1.7, 0.4, 2.2};
  Ranges box;
  for (int i = 0; i < 4; ++i) box[i] = {point[i] - 1e-9, point[i] + 1e-9};
  for (const std::string formula : interval_formulas) {
    EXPECT_LT(enclose(formula, box).value.width(), 1e-6) << formula;
  }
}

TEST(Intervals, ShowALayerOfAnyThicknessAndItsAxis) {
  const Ranges box{{{0, 1}, {0, 1}, {0, 1}, {0, 1}}};
  for (const std::string formula : {"abs(y - 0.3) < 1e-12", "exp(-((y - 0.3) / 1e-12)^2)"}) {
    const Enclosure bounds = enclose(formula, box);
    EXPECT_EQ(bounds.value.hi, 1) << formula;
    EXPECT_GT(bounds.change[1].width(), 1e12) << formula;
    EXPECT_EQ(bounds.change[0].magnitude(), 0) << formula;
  }
}

}  // namespace
}  // namespace rondo::deck
