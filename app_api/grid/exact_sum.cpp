#include <cmath>

#include <rondo/sum.hpp>

namespace rondo {

ExactSum operator+(ExactSum a, const ExactSum& b) {
  for (int i = 0; i < ExactSum::digit_count; ++i) a.digits_[i] += b.digits_[i];
  a.not_finite_ += b.not_finite_;
  a.carry();
  return a;
}

double ExactSum::value() const {
  if (not_finite_ != 0) return std::isnan(not_finite_) ? NAN : not_finite_;
  ExactSum size = *this;
  size.carry();
  const bool negative = size.digits_[digit_count - 1] < 0;
  if (negative) {
    for (std::int64_t& digit : size.digits_) digit = -digit;
    size.carry();
  }
  double sum = 0;
  for (int i = 0; i < digit_count; ++i) {
    if (size.digits_[i] != 0) sum += std::ldexp(static_cast<double>(size.digits_[i]), 32 * i - 1075);
  }
  return negative ? -sum : sum;
}

}  // namespace rondo
