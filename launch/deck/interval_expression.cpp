#include "launch/deck/interval_expression.hpp"

#include <rondo/error.hpp>

namespace rondo::deck {

IntervalExpression::IntervalExpression(const Expression& expression) {
  for (const auto& [name, arguments, variable, number] : expression.postfix()) {
    const IntervalOperation operation = interval_operation(name == repeated_product ? "^" : name);
    if (!name.empty() && operation == nullptr) throw InputError("a profile cannot use the function " + name);
    program_.push_back({operation, arguments, variable, number});
  }
}

Enclosure IntervalExpression::operator()(const std::array<Interval, variable_names.size()>& box) const {
  thread_local std::vector<Enclosure> stack;
  stack.clear();
  for (const Instruction& step : program_) {
    if (step.operation != nullptr) {
      const std::size_t first = stack.size() - step.arguments;
      stack[first] = step.operation(std::span(stack).subspan(first));
      stack.resize(first + 1);
    } else if (step.variable >= std::ssize(box)) {
      stack.push_back({{-unbounded, unbounded}});
    } else if (step.variable >= 0) {
      const Interval range = box[step.variable];
      stack.push_back({range, range.lo + range.width() / 2});
      stack.back().change[step.variable] = {range.width(), range.width()};
    } else {
      stack.push_back({{step.number, step.number}, step.number});
    }
  }
  return stack.back();
}

}  // namespace rondo::deck
