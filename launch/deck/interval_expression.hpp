#pragma once

#include <vector>

#include "launch/deck/expression.hpp"
#include "launch/deck/interval_arithmetic.hpp"

namespace rondo::deck {

/// Bounds an expression over boxes of x, y, z and t. No feature is too thin to show in the bounds, as it can be for any
/// number of samples. Extra variables may have any value. Any number of threads may use it at once.
class IntervalExpression {
 public:
  explicit IntervalExpression(const Expression& expression);

  Enclosure operator()(const std::array<Interval, variable_names.size()>& box) const;

 private:
  /// This is a `Term` whose operation has been looked up.
  struct Instruction {
    IntervalOperation operation = nullptr;
    int arguments = 0;
    int variable = -1;
    double number = 0;
  };

  std::vector<Instruction> program_;
};

}  // namespace rondo::deck
