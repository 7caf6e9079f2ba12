#pragma once

#include <optional>
#include <span>
#include <vector>

#include "app_api/profiles/instruction.hpp"
#include "launch/deck/expression.hpp"

namespace rondo::detail {

/// Translates an expression into instructions that round as muparser does. Whatever depends on no variable is computed
/// here, once. If `time` is given, t counts as that constant.
std::vector<Instruction> compile_expression(std::span<const deck::Term> postfix, std::optional<double> time = {});

}  // namespace rondo::detail
