// The CPU's line transforms, against their definitions in long double and against each other.

#include "app_api/spectral/line_kernel.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <cmath>
#include <cstring>
#include <numbers>
#include <random>

namespace rondo::detail {
namespace {

using Exact = std::complex<long double>;

constexpr std::array all_kinds{LineKind::complex, LineKind::real,         LineKind::sine,
                               LineKind::cosine,  LineKind::quarter_sine, LineKind::quarter_cosine};

/// The input or the result of one line.
struct Side {
  int count;
  int width;
  int numbers() const { return count * width; }
};

struct Case {
  LineKind kind;
  int cells;
  Direction direction;

  bool is_sine() const { return kind == LineKind::sine || kind == LineKind::quarter_sine; }
  bool is_quarter() const { return kind == LineKind::quarter_sine || kind == LineKind::quarter_cosine; }
  bool is_forward() const { return direction == Direction::forward; }
  Side values() const {
    return {cells + (kind == LineKind::cosine || kind == LineKind::quarter_sine), kind == LineKind::complex ? 2 : 1};
  }
  Side modes() const {
    if (kind == LineKind::real) return {cells / 2 + 1, 2};
    return {cells + (kind == LineKind::cosine), values().width};
  }
  Side from() const { return is_forward() ? values() : modes(); }
  Side to() const { return is_forward() ? modes() : values(); }
  std::string name() const {
    return fmt::format("kind {}, {} cells, direction {}", static_cast<int>(kind), cells, static_cast<int>(direction));
  }
};

void for_each_case(const std::vector<int>& lengths, void (*check)(const Case&)) {
  for (const int cells : lengths) {
    for (const LineKind kind : all_kinds) {
      for (const Direction direction : {Direction::forward, Direction::backward}) {
        const Case one{kind, cells, direction};
        SCOPED_TRACE(one.name());
        check(one);
      }
    }
  }
}

template <class Real>
std::vector<Real> random_numbers(int count) {
  std::mt19937 engine(count);
  std::vector<Real> numbers(count);
  for (Real& number : numbers) number = std::uniform_real_distribution<Real>(-1, 1)(engine);
  return numbers;
}

/// Each kind of transform as a sum. `circle` has the 4 n roots of unity.
Exact term_of(const Case& one, const std::vector<Exact>& circle, std::int64_t from, std::int64_t to, Exact input) {
  const auto [node, mode] = one.is_forward() ? std::pair(from, to) : std::pair(to, from);
  const auto wave = [&](std::int64_t angle) { return circle[angle % std::ssize(circle)]; };
  if (one.kind == LineKind::complex || one.kind == LineKind::real) {
    if (one.is_forward()) return input * conj(wave(4 * node * mode));
    const bool has_opposite = one.kind == LineKind::real && mode > 0 && 2 * mode != one.cells;
    return input * wave(4 * node * mode) * (has_opposite ? 2.0L : 1.0L);
  }
  const Exact phase = wave(node * (2 * mode + (one.is_quarter() ? 1 : 0)));
  const bool is_own_image = (from == 0 || from == one.cells) && (one.is_forward() || !one.is_quarter());
  return input * (one.is_sine() ? phase.imag() : phase.real()) * (is_own_image ? 1.0L : 2.0L);
}

/// Transforms lines that follow one another, either as they lie or after turning them into columns.
template <class Real>
std::vector<Real> transformed(const Case& one, const std::vector<Real>& input, bool as_columns) {
  const int lines = static_cast<int>(input.size()) / one.from().numbers();
  const auto place = [&](Side side, int i) {
    const int entry = i / side.width;
    return as_columns ? (entry % side.count * lines + entry / side.count) * side.width + i % side.width : i;
  };
  const auto starts_in = [&](std::vector<Real>& numbers, Side side) {
    std::vector<Real*> starts(as_columns ? side.count : lines);
    for (std::size_t i = 0; i < starts.size(); ++i) starts[i] = numbers.data() + i * (numbers.size() / starts.size());
    return starts;
  };
  std::vector<Real> from(input.size());
  std::vector<Real> to(lines * one.to().numbers(), NAN);
  for (int i = 0; i < std::ssize(from); ++i) from[place(one.from(), i)] = input[i];
  LineScratch<Real> scratch;
  transform_lines(LineTables<Real>(one.kind, one.cells),
                  {.direction = one.direction,
                   .from = {starts_in(from, one.from()), one.from().width, 0, one.from().count},
                   .to = {starts_in(to, one.to()), one.to().width, 0, one.to().count},
                   .columns = as_columns ? lines : 0},
                  scratch);
  std::vector<Real> result(to.size());
  for (int i = 0; i < std::ssize(to); ++i) result[i] = to[place(one.to(), i)];
  return result;
}

/// Returns the root-mean-square error over that of the result, in units of the precision's epsilon. Of a long line it
/// takes some hundred results.
template <class Real>
double relative_error(const Case& one) {
  std::vector<Exact> circle(4 * one.cells);
  for (int i = 0; i < 4 * one.cells; ++i)
    circle[i] = std::polar(1.0L, std::numbers::pi_v<long double> * i / (2 * one.cells));
  const auto entry = [](const Real* line, Side side, int i) {
    return Exact(line[i * side.width], side.width == 2 ? line[2 * i + 1] : 0);
  };
  const int lines = 1 + 64 / one.cells;
  const std::vector input = random_numbers<Real>(lines * one.from().numbers());
  const std::vector result = transformed(one, input, false);
  long double error = 0;
  long double size = 0;
  for (int line = 0; line < lines; ++line) {
    for (int to = 0; to < one.to().count; to += 1 + one.cells / 128 * 2) {
      Exact sum;
      for (int from = 0; from < one.from().count; ++from) {
        sum += term_of(one, circle, from, to, entry(&input[line * one.from().numbers()], one.from(), from));
      }
      if (one.to().width == 1) sum.imag(0);
      error += norm(entry(&result[line * one.to().numbers()], one.to(), to) - sum);
      size += norm(sum);
    }
  }
  return static_cast<double>(std::sqrt(error / size) / std::numeric_limits<Real>::epsilon());
}

TEST(LineKernel, IsAsAccurateAsRoundingAllows) {
  // These have every radix in every place, folds that end in each way, and primes for Bluestein's method.
  std::vector lengths{72, 81, 96, 100, 121, 125, 128, 134, 200, 243, 256, 268, 343, 1009, 1024, 2310, 3721, 4099};
  for (int cells = 2; cells <= 67; ++cells) lengths.push_back(cells);
  for_each_case(lengths, [](const Case& one) {
    EXPECT_LT(relative_error<double>(one), 2.5);
    EXPECT_LT(relative_error<float>(one), 2.5);
  });
}

template <class Real>
void expect_same_bits(const Case& one) {
  // That many lines fill the widest vector twice, and leave some over.
  const std::vector input = random_numbers<Real>(37 * one.from().numbers());
  const std::vector expected = transformed(one, input, false);
  const auto begins_as_expected = [&](const std::vector<Real>& result) {
    return std::memcmp(result.data(), expected.data(), result.size() * sizeof(Real)) == 0;
  };
  for (std::int64_t targets = hwy::SupportedTargets(); targets != 0; targets &= targets - 1) {
    // Each round takes away the best target that is left.
    SCOPED_TRACE(hwy::TargetName(targets & -targets));
    hwy::SetSupportedTargetsForTest(targets);
    EXPECT_TRUE(begins_as_expected(transformed(one, input, false)));
    EXPECT_TRUE(begins_as_expected(transformed(one, input, true)));
    EXPECT_TRUE(begins_as_expected(transformed<Real>(one, {&input[0], &input[one.from().numbers()]}, false)));
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(LineKernel, GivesTheSameBitsInAnyLaneOfAnyVector) {
  for_each_case({2, 3, 7, 16, 30, 45, 67, 77, 96, 134}, [](const Case& one) {
    expect_same_bits<double>(one);
    expect_same_bits<float>(one);
  });
}

}  // namespace
}  // namespace rondo::detail
