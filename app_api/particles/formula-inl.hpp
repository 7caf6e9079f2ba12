// Evaluates a deck's formulas at the particles. The C library's exp, sin and cos take one number at a time, and would
// cost more than the push. Those here vectorise, and err by less than two units in the last place.

/// Adding this rounds a number to a whole one, which the lowest bits of the sum then hold.
constexpr double whole_number_rounder = 0x1.8p52;

constexpr double factorial(int n) { return n > 1 ? n * factorial(n - 1) : 1; }

/// Returns the sum of x^i / (First + Step i)! up to the term with Last!.
template <int First, int Step, int Last>
HWY_INLINE double taylor_series(double x) {
  constexpr double coefficient = 1 / factorial(First);
  if constexpr (First == Last) {
    return coefficient;
  } else {
    return std::fma(taylor_series<First + Step, Step, Last>(x), x, coefficient);
  }
}

struct Exponential {
  /// Outside this range the result is neither a normal number nor 0.
  HWY_INLINE static bool is_in_range(double x) { return (std::abs(x) < 700) | (x < -750); }
  HWY_INLINE static double from_libm(double x) { return std::exp(x); }

  HWY_INLINE static double in_range(double x) {
    constexpr double ln2_rest = 2.3190468138462996e-17;
    const double rounded = std::fma(x, std::numbers::log2e, whole_number_rounder);
    const double n = rounded - whole_number_rounder;
    const double r = std::fma(n, -ln2_rest, std::fma(n, -std::numbers::ln2, x));
    const auto two_to_the_n = std::bit_cast<double>((std::bit_cast<std::uint64_t>(rounded) + 1023) << 52);
    return x < -750 ? 0 : taylor_series<0, 1, 13>(r) * two_to_the_n;
  }
};

/// The sine of an angle that is larger by so many right angles.
template <int Quarters>
struct Sine {
  HWY_INLINE static bool is_in_range(double x) { return std::abs(x) < 1e9; }
  HWY_INLINE static double from_libm(double x) { return Quarters == 0 ? std::sin(x) : std::cos(x); }

  HWY_INLINE static double in_range(double x) {
    constexpr double right_angle[3] = {std::numbers::pi / 2, 6.123233995736766e-17, -1.4973849048591698e-33};
    const double rounded = std::fma(x, 2 / std::numbers::pi, whole_number_rounder);
    const double n = rounded - whole_number_rounder;
    const double r = std::fma(n, -right_angle[2], std::fma(n, -right_angle[1], std::fma(n, -right_angle[0], x)));
    const double sine = std::fma(taylor_series<3, 2, 17>(-r * r) * (-r * r), r, r);
    const double cosine = taylor_series<0, 2, 16>(-r * r);
    const std::uint64_t quarter = std::bit_cast<std::uint64_t>(rounded) + Quarters;
    const auto size = std::bit_cast<std::uint64_t>((quarter & 1) == 0 ? sine : cosine);
    return std::bit_cast<double>(size ^ (quarter & 2) << 62);
  }
};

/// The results may take the place of the arguments.
template <class Function>
void apply_to_each(const double* arguments, int length, double* results) {
  alignas(64) ChunkArray kept;
  std::int64_t count_in_range = 0;
  RONDO_INDEPENDENT_ITERATIONS
  for (int i = 0; i < length; ++i) {
    const double x = kept[i] = arguments[i];
    count_in_range += Function::is_in_range(x);
    results[i] = Function::in_range(x);
  }
  for (int i = 0; count_in_range < length && i < length; ++i) {
    if (!Function::is_in_range(kept[i])) results[i] = Function::from_libm(kept[i]);
  }
}

[[gnu::flatten]] void run_formula(std::span<const Instruction> program, int length, ChunkArray* registers) {
  for (Instruction instruction : program) {
    if (instruction.operation == Operation::square) {
      instruction.operation = Operation::multiply;
      instruction.operands[1] = instruction.operands[0];
    }
    const double* const a = registers[instruction.operands[0]];
    const double* const b = registers[instruction.operands[1]];
    const double* const c = registers[instruction.operands[2]];
    double* const result = registers[instruction.result];
    switch (instruction.operation) {
      case Operation::exp: apply_to_each<Exponential>(a, length, result); break;
      case Operation::sin: apply_to_each<Sine<0>>(a, length, result); break;
      case Operation::cos: apply_to_each<Sine<1>>(a, length, result); break;
      default:
        with_function_of(instruction, [&](const auto& function) HWY_ATTR {
          RONDO_INDEPENDENT_ITERATIONS
          for (int i = 0; i < length; ++i) result[i] = function(a[i], b[i], c[i]);
        });
    }
  }
}
