#pragma once

#include <limits>

#include <rondo/detail/chunks.hpp>
#include <rondo/vec3.hpp>

#include "app_api/profiles/instruction.hpp"

namespace rondo::detail {

/// The values that a formula may have. By default those are all finite ones.
struct AllowedValues {
  KOKKOS_FUNCTION bool contains(double value) const { return lowest <= value && value <= highest; }
  /// An expression of a particle whose key has no bounds may be infinite, and goes on after NaN.
  bool has_infinities() const { return highest > std::numeric_limits<double>::max(); }

  double lowest = std::numeric_limits<double>::lowest();
  double highest = std::numeric_limits<double>::max();
};

/// A value that a formula may not have, with the place and the time at which it had it.
struct FormulaFault {
  double value = 0;
  Vec3 position{};
  double time = 0;
};

/// Kernels leave their first fault here, since they cannot throw.
struct FaultSlot {
  int is_taken = 0;
  FormulaFault fault{};
};

/// The inputs of a formula whose key has extra variables. These are in the order of the key's list.
struct FormulaPoint {
  /// A C++ function in place of such a formula sees only the position.
  KOKKOS_FUNCTION operator Vec3() const { return position; }

  Vec3 position{};
  double variables[most_extra_variables]{};
};

/// The registers of a formula for each point of a chunk. The points stay in them, so they serve several formulas.
struct FormulaRegisters {
  KOKKOS_FUNCTION void set_point(int i, Vec3 point) {
    for (int axis = 0; axis < 3; ++axis) values[axis][i] = point[axis];
  }
  KOKKOS_FUNCTION void set_point(int i, const FormulaPoint& point) {
    set_point(i, point.position);
    for (int number = 0; number < most_extra_variables; ++number) set_variable(number, i, point.variables[number]);
  }
  KOKKOS_FUNCTION void set_variable(int number, int i, double value) {
    values[first_extra_register + number][i] = value;
  }
  KOKKOS_FUNCTION Vec3 point(int i) const { return {values[0][i], values[1][i], values[2][i]}; }

  alignas(64) double values[register_count][Chunk::longest];
};

/// What a kernel captures to evaluate a formula at one time. It owns nothing; `Formula::view` says how long it lasts.
struct FormulaView {
  /// Returns the values at the chunk's points, which stay valid until the registers are used again. Each instruction is
  /// one loop over the points. A value depends on its point alone, and is 0 in place of one that is not allowed.
  [[gnu::flatten, gnu::noinline]] KOKKOS_FUNCTION const double* evaluate(Chunk chunk,
                                                                         FormulaRegisters& registers) const {
    run(chunk, registers);
    return checked_results(chunk, registers);
  }

  /// Does the first part of `evaluate`, which leaves any value in the result's register.
  KOKKOS_FUNCTION void run(Chunk chunk, FormulaRegisters& registers) const {
    for (int step = 0; step < length; ++step) {
      const Instruction& instruction = program[step];
      const double* const a = registers.values[instruction.operands[0]];
      const double* const b = registers.values[instruction.operands[1]];
      const double* const c = registers.values[instruction.operands[2]];
      double* const result = registers.values[instruction.result];
      with_function_of(instruction, [&](const auto& function) {
        for_each_in(chunk, [&](int i) { result[i] = function(a[i], b[i], c[i]); });
      });
    }
  }

  /// Does the last part of `evaluate`, for a caller that has run the program itself.
  KOKKOS_FUNCTION const double* checked_results(Chunk chunk, FormulaRegisters& registers) const {
    double* const values = registers.values[result_register];
    // A sum in place of && keeps branches out, so that this loop vectorises. NaN passes neither comparison.
    std::int64_t passed = 0;
    for (int i = 0; i < chunk.length; ++i) {
      passed += std::int64_t{allowed.lowest <= values[i]} + std::int64_t{values[i] <= allowed.highest};
    }
    for (int i = 0; passed < 2 * chunk.length && i < chunk.length; ++i) {
      if (allowed.contains(values[i])) continue;
      note_fault(values[i], registers.point(i));
      values[i] = 0;
    }
    return values;
  }

  KOKKOS_FUNCTION void note_fault(double value, Vec3 point) const {
    if (Kokkos::atomic_exchange(&slot->is_taken, 1) == 0) slot->fault = {value, point, time};
  }

  const Instruction* program = nullptr;
  int length = 0;
  double time = 0;
  AllowedValues allowed{};
  FaultSlot* slot = nullptr;
};

static_assert(std::is_trivially_copyable_v<FormulaView>);

}  // namespace rondo::detail
