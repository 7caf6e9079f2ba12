#include "app_api/spectral/line_tables.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <numeric>

#include "app_api/spectral/line_kernel.hpp"

namespace rondo::detail {
namespace {

/// Returns exp(-2 pi i k / n), and exactly so at the quarter turns.
template <class Real>
std::complex<Real> root_of_unity(std::int64_t k, std::int64_t n) {
  const std::int64_t quarters = (8 * k + n) / (2 * n);
  const long double rest = std::numbers::pi_v<long double> * (4 * k - quarters * n) / (2 * n);
  std::complex root(static_cast<Real>(std::cos(rest)), static_cast<Real>(-std::sin(rest)));
  for (int turn = 0; turn < quarters % 4; ++turn) root = {root.imag(), -root.real()};
  return root;
}

/// Returns the radices of the stages, or none if a prime factor is too large.
std::vector<int> radices_of(int length) {
  std::vector<int> radices;
  const auto take = [&](int radix) {
    // Two stages of 4 are faster than one of 8 and one of 2.
    for (; length % radix == 0 && (radix != 8 || length % 32 != 16); length /= radix) radices.push_back(radix);
  };
  for (const int radix : {8, 4, 2, 9}) take(radix);
  for (int radix = 3; radix <= largest_radix; radix += 2) take(radix);
  return length == 1 ? radices : std::vector<int>();
}

/// Returns the least length from `least` on that is a power of two times 1, 3, 5 or 9.
int fast_length_from(int least) {
  std::array lengths{1, 3, 5, 9};
  for (int& length : lengths) {
    while (length < least) length *= 2;
  }
  return std::ranges::min(lengths);
}

template <class Real>
DftStage<Real> make_stage(int radix, int block) {
  DftStage<Real> stage{radix, block / radix};
  for (std::int64_t j = 0; j < stage.stride; ++j) {
    for (int k = 1; k < radix; ++k) stage.twiddles.push_back(root_of_unity<Real>(j * k, block));
  }
  for (int k = 1; k <= radix / 2 && radix % 2 == 1; ++k) {
    for (int j = 1; j <= radix / 2; ++j) stage.roots.push_back(root_of_unity<Real>(j * k, radix));
  }
  return stage;
}

/// The stages leave the modes with their digits reversed.
template <class Real>
int position_after(const std::vector<DftStage<Real>>& stages, int mode) {
  int position = 0;
  for (const DftStage<Real>& stage : stages) {
    position += mode % stage.radix * stage.stride;
    mode /= stage.radix;
  }
  return position;
}

template <class Real>
std::vector<std::complex<Real>> chirp_spectrum_of(int length, int longer) {
  std::vector<std::complex<double>> line(longer);
  for (std::int64_t j = 0; j < length; ++j) {
    line[j] = line[(longer - j) % longer] = std::conj(root_of_unity<double>(j * j % (2 * length), 2 * length));
  }
  auto* const start = reinterpret_cast<double*>(line.data());
  const Rows<double> row{.starts = {&start, 1}, .width = 2, .first = 0, .count = longer};
  LineScratch<double> scratch;
  transform_lines(LineTables<double>(LineKind::complex, longer),
                  {.direction = Direction::forward, .from = row, .to = row, .scale = 1.0 / longer}, scratch);
  return {line.begin(), line.end()};
}

}  // namespace

template <class Real>
DftTables<Real>::DftTables(int entries) : length(entries), positions(entries), modes{positions, positions} {
  int block = length;
  for (const int radix : radices_of(length)) block = stages.emplace_back(make_stage<Real>(radix, block)).stride;
  if (block > 1) {
    longer = std::make_unique<DftTables>(fast_length_from(2 * length - 1));
    for (std::int64_t j = 0; j < length; ++j) chirp.push_back(root_of_unity<Real>(j * j % (2 * length), 2 * length));
    chirp_spectrum = chirp_spectrum_of<Real>(length, longer->length);
  }
  for (int mode = 0; mode < length; ++mode) {
    const int position = positions[mode] = longer ? mode : position_after(stages, mode);
    modes[0][position] = mode;
    modes[1][position] = (length - mode) % length;
  }
}

template <class Real>
RealTables<Real>::RealTables(int values) : length(values), dft(values % 2 == 0 ? values / 2 : values) {
  for (int k = 0; k <= length / 4 && length % 2 == 0; ++k) {
    const std::complex<Real> root = root_of_unity<Real>(k, length);
    twiddles.emplace_back(root.imag(), -root.real());
  }
  for (const int position : dft.positions) {
    positions.push_back(2 * position);
    if (length % 2 == 0) positions.push_back(2 * position + 1);
  }
}

template <class Real>
QuarterTables<Real>::QuarterTables(int values) : real(values) {
  for (int k = 0; k <= values / 2; ++k) twiddles.push_back(root_of_unity<Real>(k, std::int64_t{4} * values));
}

template <class Real>
LineTables<Real>::LineTables(LineKind line_kind, int line_cells) : kind(line_kind), cells(line_cells) {
  if (kind == LineKind::complex) {
    dft = DftTables<Real>(cells);
  } else if (kind == LineKind::real) {
    real = RealTables<Real>(cells);
  } else if (kind == LineKind::quarter_sine || kind == LineKind::quarter_cosine) {
    quarters.emplace_back(cells);
  } else {
    // A fold saves nothing if it leaves a line that is odd or very short.
    int left = cells;
    for (; left % 4 == 0 && left > 16; left /= 2) quarters.emplace_back(left / 2);
    real = RealTables<Real>(2 * left);
  }
  work_entries = std::max(dft.work_entries(), real.dft.work_entries());
  for (const auto& quarter : quarters) work_entries = std::max(work_entries, quarter.real.dft.work_entries());
}

template struct LineTables<float>;
template struct LineTables<double>;

}  // namespace rondo::detail
