#pragma once

#include <array>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "launch/deck/deck.hpp"

namespace mu {
class Parser;
}

namespace rondo::deck {

inline constexpr std::array<std::string_view, 4> variable_names{"x", "y", "z", "t"};

/// A key may give its expressions so many variables more.
inline constexpr int most_extra_variables = 12;

/// Values for `variable_names`, and then for the extra ones.
using Variables = std::array<double, variable_names.size() + most_extra_variables>;

/// One item of an expression in postfix order. It is an operation on the last `arguments` values, or else a variable
/// or a number to push.
struct Term {
  /// This is spelled as in a deck, but the conditional is "?:" and the change of sign is "negate".
  std::string operation{};
  int arguments = 0;
  int variable = -1;
  double number = 0;
};

/// muparser computes x^2, x^3 and x^4 of a variable by multiplying, which rounds otherwise than "^" does.
inline constexpr std::string_view repeated_product = "^n";

/// An entry's value, compiled as a function of x, y, z, t and any extra variables. One thread may evaluate it at a
/// time.
class Expression {
 public:
  /// Throws an `InputError` for whatever could not be evaluated, or would not mean what its writer thinks.
  /// A constant hides an extra variable of the same name.
  Expression(const Entry& entry, const Constants& constants, const ProfileConstants& profiles = {},
             std::span<const std::string> extra_variables = {});
  ~Expression();

  bool uses_variables() const { return uses_variables_; }

  /// The result may be infinite or NaN.
  double operator()(const Variables& variables);

  /// Translates muparser's own bytecode, so that whatever evaluates or bounds the expression reads its text alike.
  std::vector<Term> postfix() const;

 private:
  /// The parser holds their addresses.
  Variables variables_{};
  bool uses_variables_ = false;
  std::unique_ptr<mu::Parser> parser_;
};

/// The words of `text` that an expression would look up as constants or variables.
std::vector<std::string> names_in(std::string_view text);

}  // namespace rondo::deck
