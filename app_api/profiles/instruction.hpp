#pragma once

#include <cmath>
#include <cstdint>

#include "app_api/array/kernel_function.hpp"
#include "launch/deck/functions.hpp"

// The instruction set into which a deck's expressions are compiled.

namespace rondo::detail {

/// A program works on numbered registers. The first four hold x, y, z and t, and the fifth ends up with the result.
inline constexpr int time_register = 3;
inline constexpr int result_register = 4;
/// The compiler orders the work so that 16 registers for results suffice for the longest value that a deck allows.
inline constexpr int first_extra_register = result_register + 16;
/// The last registers hold the extra variables of a key that has any.
inline constexpr int most_extra_variables = 12;
inline constexpr int register_count = first_extra_register + most_extra_variables;

enum class Operation : std::uint8_t {
  number,
  affine,
  add,
  subtract,
  multiply,
  divide,
  square,
  power,
  less,
  less_or_equal,
  equal,
  not_equal,
  logical_and,
  logical_or,
  select,
  min,
  max,
  abs,
  sign,
  floor,
  ceil,
  sqrt,
  exp,
  log,
  log10,
  sin,
  cos,
  tan,
  asin,
  acos,
  atan,
  atan2,
  sinh,
  cosh,
  tanh,
  asinh,
  acosh,
  atanh,
  erf,
  mod,
  hypot,
  bessel
};

/// An instruction sets the register `result` to a function of up to three registers.
struct Instruction {
  Operation operation = Operation::number;
  std::uint8_t result = 0;
  std::uint8_t operands[3]{};
  /// `number` gives this, `affine` multiplies by it, for `square` it is 2, and for `bessel` the kind.
  double number = 0;
  /// `affine` adds this. Adding -0 changes no value, not even the sign of a zero.
  double offset = -0.0;
};

/// Gives the bits of pow(value, 2), which muparser calls, in a fraction of its time. glibc's pow errs by at most 0.54
/// units in the last place, so it returns the rounded product unless the exact one lies within 0.04 units of a tie.
/// The exponent is an argument because a compiler would turn a pow with a literal 2 into the product.
RONDO_KERNEL_FUNCTION double square_as_pow(double value, double two) {
  const double product = value * value;
  return product + 1.1 * fma(value, value, -product) == product ? product : pow(value, two);
}

/// Calls `visit(function)` with the function of three numbers that the instruction computes. The caller's loop over
/// points thus lies inside the switch, where it can vectorise. Each function treats NaN and -0 as muparser's does.
template <class Visit>
RONDO_KERNEL_FUNCTION void with_function_of(const Instruction& instruction, const Visit& visit) {
  const double number = instruction.number;
  const double offset = instruction.offset;
  switch (instruction.operation) {
    case Operation::number: return visit([=](double, double, double) { return number; });
    case Operation::affine: return visit([=](double a, double, double) { return a * number + offset; });
    case Operation::add: return visit([](double a, double b, double) { return a + b; });
    case Operation::subtract: return visit([](double a, double b, double) { return a - b; });
    case Operation::multiply: return visit([](double a, double b, double) { return a * b; });
    case Operation::divide: return visit([](double a, double b, double) { return a / b; });
    case Operation::square: return visit([=](double a, double, double) { return square_as_pow(a, number); });
    case Operation::power: return visit([](double a, double b, double) { return pow(a, b); });
    case Operation::less: return visit([](double a, double b, double) { return a < b; });
    case Operation::less_or_equal: return visit([](double a, double b, double) { return a <= b; });
    case Operation::equal: return visit([](double a, double b, double) { return a == b; });
    case Operation::not_equal: return visit([](double a, double b, double) { return a != b; });
    case Operation::logical_and: return visit([](double a, double b, double) { return a != 0 && b != 0; });
    case Operation::logical_or: return visit([](double a, double b, double) { return a != 0 || b != 0; });
    case Operation::select: return visit([](double a, double b, double c) { return a == 0 ? c : b; });
    case Operation::min: return visit([](double a, double b, double) { return b < a ? b : a; });
    case Operation::max: return visit([](double a, double b, double) { return a < b ? b : a; });
    case Operation::abs: return visit([](double a, double, double) { return a >= 0 ? a : -a; });
    case Operation::sign: return visit([](double a, double, double) { return int{a > 0} - int{a < 0}; });
    case Operation::floor: return visit([](double a, double, double) { return floor(a); });
    case Operation::ceil: return visit([](double a, double, double) { return ceil(a); });
    case Operation::sqrt: return visit([](double a, double, double) { return sqrt(a); });
    case Operation::exp: return visit([](double a, double, double) { return exp(a); });
    case Operation::log: return visit([](double a, double, double) { return log(a); });
    case Operation::log10: return visit([](double a, double, double) { return log10(a); });
    case Operation::sin: return visit([](double a, double, double) { return sin(a); });
    case Operation::cos: return visit([](double a, double, double) { return cos(a); });
    case Operation::tan: return visit([](double a, double, double) { return tan(a); });
    case Operation::asin: return visit([](double a, double, double) { return asin(a); });
    case Operation::acos: return visit([](double a, double, double) { return acos(a); });
    case Operation::atan: return visit([](double a, double, double) { return atan(a); });
    case Operation::atan2: return visit([](double a, double b, double) { return atan2(a, b); });
    case Operation::sinh: return visit([](double a, double, double) { return sinh(a); });
    case Operation::cosh: return visit([](double a, double, double) { return cosh(a); });
    case Operation::tanh: return visit([](double a, double, double) { return tanh(a); });
    case Operation::asinh: return visit([](double a, double, double) { return log(a + sqrt(a * a + 1)); });
    case Operation::acosh: return visit([](double a, double, double) { return log(a + sqrt(a * a - 1)); });
    case Operation::atanh: return visit([](double a, double, double) { return 0.5 * log((1 + a) / (1 - a)); });
    case Operation::erf: return visit([](double a, double, double) { return erf(a); });
    case Operation::mod: return visit([](double a, double b, double) { return deck::modulo(a, b); });
    case Operation::hypot: return visit([](double a, double b, double) { return hypot(a, b); });
    case Operation::bessel:
      return visit([kind = static_cast<deck::Bessel>(static_cast<int>(number))](double a, double b, double) {
        return deck::bessel(kind, a, b);
      });
  }
}

/// The result of one instruction at one point.
RONDO_KERNEL_FUNCTION double result_of(const Instruction& instruction, double a, double b, double c) {
  double result = 0;
  with_function_of(instruction, [&](const auto& function) { result = function(a, b, c); });
  return result;
}

}  // namespace rondo::detail
