#include "app_api/profiles/compiler.hpp"

#include <algorithm>
#include <map>
#include <numbers>
#include <numeric>

#include <rondo/error.hpp>

namespace rondo::detail {
namespace {

static_assert(most_extra_variables == deck::most_extra_variables);

/// A node of an expression's tree is a variable, or an instruction that has not been given its registers yet.
struct ExpressionNode {
  bool is_number() const { return !variable && instruction.operation == Operation::number; }

  Instruction instruction{};
  std::vector<ExpressionNode> operands{};
  std::optional<int> variable{};
  /// The registers that computing the node takes, that of its result included.
  int registers = 0;
};

using ExpressionNodes = std::vector<ExpressionNode>;

ExpressionNode number_node(double value) { return {.instruction = {.number = value}, .registers = 1}; }

/// Computing the hungriest operand first keeps the fewest results waiting (Sethi and Ullman, J. ACM 17, 715).
std::vector<int> order_of_computing(const ExpressionNodes& operands) {
  std::vector<int> order(operands.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](int i) { return operands[i].registers; });
  return order;
}

/// The node that applies the instruction to the operands, or the number that it gives if they are all numbers.
ExpressionNode folded(const Instruction& instruction, ExpressionNodes operands) {
  if (std::ranges::all_of(operands, &ExpressionNode::is_number)) {
    operands.resize(3);
    const auto value = [&](int i) { return operands[i].instruction.number; };
    return number_node(result_of(instruction, value(0), value(1), value(2)));
  }
  int registers = 1;
  for (int waiting = 0; const int i : order_of_computing(operands)) {
    if (!operands[i].variable) registers = std::max(registers, waiting++ + operands[i].registers);
  }
  return {.instruction = instruction, .operands = std::move(operands), .registers = registers};
}

/// A braced list would copy the trees.
template <class... Operands>
ExpressionNode node_of(const Instruction& instruction, Operands... operands) {
  ExpressionNodes list;
  (list.push_back(std::move(operands)), ...);
  return folded(instruction, std::move(list));
}

ExpressionNode scaled(ExpressionNode a, double factor) {
  return node_of({.operation = Operation::affine, .number = factor}, std::move(a));
}

/// An offset joins a multiplication by a number, if that has none yet.
ExpressionNode shifted(ExpressionNode a, double offset) {
  Instruction& last = a.instruction;
  if (last.operation != Operation::affine || last.offset != 0 || !std::signbit(last.offset)) {
    return node_of({.operation = Operation::affine, .number = 1, .offset = offset}, std::move(a));
  }
  last.offset = offset;
  return a;
}

/// Arithmetic with a number takes one instruction and no register for the number.
ExpressionNode binary(Operation operation, ExpressionNode a, ExpressionNode b) {
  const bool commutes = operation == Operation::add || operation == Operation::multiply;
  if (commutes && a.is_number()) std::swap(a, b);
  if (b.is_number()) {
    const double number = b.instruction.number;
    if (operation == Operation::add) return shifted(std::move(a), number);
    if (operation == Operation::subtract) return shifted(std::move(a), -number);
    if (operation == Operation::multiply) return scaled(std::move(a), number);
    if (operation == Operation::power && number == 2) {
      return node_of({.operation = Operation::square, .number = number}, std::move(a));
    }
  }
  if (a.is_number() && operation == Operation::subtract) return shifted(scaled(std::move(b), -1), a.instruction.number);
  return node_of({operation}, std::move(a), std::move(b));
}

ExpressionNode chained(Operation operation, ExpressionNode first, std::span<ExpressionNode> others) {
  for (ExpressionNode& next : others) first = binary(operation, std::move(first), std::move(next));
  return first;
}

ExpressionNode sum_node(ExpressionNodes& terms) { return chained(Operation::add, number_node(0), terms); }

/// These are the functions and operators that are several instructions, or another one's with its operands swapped.
ExpressionNode composed(std::string_view name, ExpressionNodes& a) {
  using enum Operation;
  const auto first = [&] { return std::move(a[0]); };
  if (name == "negate") return scaled(first(), -1);
  if (name == ">") return binary(less, std::move(a[1]), first());
  if (name == ">=") return binary(less_or_equal, std::move(a[1]), first());
  if (name == "sum") return sum_node(a);
  if (name == "avg") return binary(divide, sum_node(a), number_node(static_cast<double>(a.size())));
  if (name == "min") return chained(min, first(), std::span(a).subspan(1));
  if (name == "max") return chained(max, first(), std::span(a).subspan(1));
  if (name == "hypot") return chained(hypot, first(), std::span(a).subspan(1));
  if (name == "!") return binary(equal, first(), number_node(0));
  if (name.starts_with("bessel_")) {
    const std::size_t kind = std::string_view("jyik").find(name.back());
    return folded({.operation = bessel, .number = static_cast<double>(kind)}, std::move(a));
  }
  if (name == "rint") return node_of({floor}, shifted(first(), 0.5));
  if (name == "log2") return binary(divide, node_of({log}, first()), number_node(std::numbers::ln2));
  if (name == deck::repeated_product) {
    ExpressionNodes factors(static_cast<std::size_t>(a[1].instruction.number) - 1, a[0]);
    return chained(multiply, first(), factors);
  }
  if (name == "?:") {
    if (a[0].is_number()) return std::move(a[a[0].instruction.number == 0 ? 2 : 1]);
    return folded({select}, std::move(a));
  }
  throw Error("a profile cannot use the function " + std::string(name));
}

ExpressionNode operation_node(std::string_view name, ExpressionNodes arguments) {
  using enum Operation;
  static const std::map<std::string_view, Operation> single_instructions{
      {"+", add},         {"-", subtract},       {"*", multiply},  {"/", divide},     {"^", power},
      {"<", less},        {"<=", less_or_equal}, {"==", equal},    {"!=", not_equal}, {"&&", logical_and},
      {"||", logical_or}, {"abs", abs},          {"sign", sign},   {"floor", floor},  {"ceil", ceil},
      {"sqrt", sqrt},     {"exp", exp},          {"log", log},     {"ln", log},       {"log10", log10},
      {"sin", sin},       {"cos", cos},          {"tan", tan},     {"asin", asin},    {"acos", acos},
      {"atan", atan},     {"atan2", atan2},      {"sinh", sinh},   {"cosh", cosh},    {"tanh", tanh},
      {"asinh", asinh},   {"acosh", acosh},      {"atanh", atanh}, {"erf", erf},      {"mod", mod}};
  const auto found = single_instructions.find(name);
  if (found == single_instructions.end()) return composed(name, arguments);
  if (arguments.size() == 2) return binary(found->second, std::move(arguments[0]), std::move(arguments[1]));
  return folded({found->second}, std::move(arguments));
}

/// Appends the instructions of a node, which use the registers from `free` on, and returns the register of its value.
int emit(const ExpressionNode& node, int free, std::vector<Instruction>& program) {
  if (node.variable) return *node.variable;
  Instruction instruction = node.instruction;
  instruction.result = free;
  for (const int i : order_of_computing(node.operands)) {
    instruction.operands[i] = emit(node.operands[i], free, program);
    if (instruction.operands[i] == free) ++free;
  }
  program.push_back(instruction);
  return instruction.result;
}

}  // namespace

std::vector<Instruction> compile_expression(std::span<const deck::Term> postfix, std::optional<double> time) {
  ExpressionNodes stack;
  for (const deck::Term& term : postfix) {
    if (!term.operation.empty()) {
      ExpressionNodes arguments(std::move_iterator(stack.end() - term.arguments), std::move_iterator(stack.end()));
      stack.resize(stack.size() - term.arguments);
      stack.push_back(operation_node(term.operation, std::move(arguments)));
    } else if (term.variable == time_register && time) {
      stack.push_back(number_node(*time));
    } else if (term.variable > time_register) {
      stack.push_back({.variable = first_extra_register + term.variable - time_register - 1});
    } else {
      stack.push_back(term.variable < 0 ? number_node(term.number) : ExpressionNode{.variable = term.variable});
    }
  }
  // A lone variable has to be copied into the register of the result.
  const ExpressionNode root = stack.back().variable ? scaled(stack.back(), 1) : std::move(stack.back());
  if (result_register + root.registers > first_extra_register) throw Error("an expression is too deeply nested");
  std::vector<Instruction> program;
  emit(root, result_register, program);
  return program;
}

}  // namespace rondo::detail
