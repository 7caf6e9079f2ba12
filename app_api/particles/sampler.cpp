#include "app_api/particles/sampler.hpp"

#include <boost/math/special_functions/erf.hpp>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace rondo::detail {
namespace {

/// FNV-1a, since std::hash may differ between libraries.
std::uint64_t hash_name(std::string_view name) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char letter : name) hash = (hash ^ letter) * 0x100000001b3;
  return hash;
}

/// The digits of `number`, mirrored about the point. Any base^n numbers in a row put one value in each of as many bins.
template <int base>
double radical_inverse(std::uint64_t number) {
  double value = 0;
  for (double digit = 1.0 / base; number != 0; number /= base) {
    value += digit * static_cast<double>(number % base);
    digit *= 1.0 / base;
  }
  return value;
}

}  // namespace

double normal_quantile(double probability) {
  using InDouble = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
  return -std::numbers::sqrt2 * boost::math::erfc_inv(2 * probability, InDouble());
}

Sampler::Sampler(Sampling sampling, const SpeciesSpec& species, const Geometry& geometry, int per_cell)
    : sampling_(sampling),
      random_{species.seed, hash_name(species.name)},
      per_cell_(per_cell),
      cells_(geometry.cells()) {
  std::array order{0, 1, 2};
  std::ranges::stable_sort(order, std::greater{}, [&](int axis) { return cells_[axis]; });
  axes_ = {order[0], order[1], order[2]};
}

Vec3 Sampler::place(std::uint64_t id) const {
  if (sampling_ == Sampling::random) return random(id, Purpose::place);
  // Every cell gets the same pattern, so a uniform density deposits as exactly uniform. The two irrational steps are
  // the inverse powers of the plastic number, which spread points evenly over a square.
  const auto number = static_cast<double>(id % per_cell_);
  const auto fraction = [](double value) { return value - std::floor(value); };
  return along_axes({(number + 0.5) / per_cell_, fraction(0.5 + number * 0.7548776662466927),
                     fraction(0.5 + number * 0.5698402909980532)});
}

Vec3 Sampler::momentum(std::uint64_t id) const {
  return sampling_ == Sampling::random ? random(id, Purpose::momentum) : halton(id);
}

std::array<Vec3, 2> Sampler::phase_space(std::uint64_t number) const {
  const std::uint64_t id = first_id_of(Source::bunch) + number;
  if (sampling_ == Sampling::random) return {random(id, Purpose::place), random(id, Purpose::momentum)};
  ++number;
  return {Vec3{radical_inverse<2>(number), radical_inverse<3>(number), radical_inverse<5>(number)},
          Vec3{radical_inverse<7>(number), radical_inverse<11>(number), radical_inverse<13>(number)}};
}

// One sequence runs through a row of cells, so the tails are there even with few particles in each. Rows lie along the
// longest axis, where waves most need its evenness. Further rows join it at random places: were they to follow on, rows
// of 2^n particles would repeat one another's momenta, and their noise would add up to sheets of current.
Vec3 Sampler::halton(std::uint64_t id) const {
  const Index3 cell = Box{{}, cells_}.at(static_cast<std::int64_t>(id / per_cell_));
  const std::uint64_t row = static_cast<std::uint64_t>(cell[axes_[2]]) * cells_[axes_[1]] + cell[axes_[1]];
  const auto start = static_cast<std::uint64_t>(row == 0 ? 0 : random(row, Purpose::row_start).x * 0x1p32);
  const std::uint64_t number = start + static_cast<std::uint64_t>(cell[axes_[0]]) * per_cell_ + id % per_cell_ + 1;
  return along_axes({radical_inverse<2>(number), radical_inverse<3>(number), radical_inverse<5>(number)});
}

Vec3 Sampler::random(std::uint64_t id, Purpose purpose) const {
  return random_.uniform(id, static_cast<std::uint64_t>(purpose));
}

Vec3 Sampler::along_axes(Vec3 point) const {
  Vec3 turned;
  for (int i = 0; i < 3; ++i) turned[axes_[i]] = point[i];
  return turned;
}

}  // namespace rondo::detail
