#pragma once

#include <bit>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <type_traits>

namespace rondo {

/// Combines two elements. It need not commute: the left one always comes from the lower ranks.
template <class Op, class T>
concept Reducer = requires(const Op& op, const T& element) {
  { op(element, element) } -> std::convertible_to<T>;
};

struct Sum {
  template <class T>
  constexpr T operator()(const T& left, const T& right) const {
    return left + right;
  }
};

namespace detail {

template <class T>
constexpr bool is_nan(const T& value) {
  if constexpr (std::floating_point<T>) return std::isnan(value);
  return false;
}

}  // namespace detail

// A NaN comes through these two, whichever rank has it.

struct Min {
  template <class T>
  constexpr T operator()(const T& left, const T& right) const {
    return right < left || detail::is_nan(right) ? right : left;
  }
};

struct Max {
  template <class T>
  constexpr T operator()(const T& left, const T& right) const {
    return left < right || detail::is_nan(right) ? right : left;
  }
};

namespace detail {

/// What ranks compare to learn whether they reduce with the same operator.
struct OperatorId {
  /// The predefined ones are numbered as MPI's handles are. The last three are a program's own.
  enum Kind : std::uint8_t {
    none,
    max,
    min,
    sum,
    product,
    land,
    band,
    lor,
    bor,
    lxor,
    bxor,
    minloc,
    maxloc,
    by_results,
    by_address,
    unknown
  };

  Kind kind = none;
  /// A hash of the results, or the address of the code.
  std::uint64_t value = 0;
};

template <class T, class Op>
constexpr std::uint64_t hash_of_results() {
  constexpr int samples[][2] = {{3, 5}, {6, 2}, {-7, 4}, {1, -9}, {0, 11}};
  std::uint64_t hash = 0;
  for (const auto& [left, right] : samples) {
    const T operands[] = {static_cast<T>(left), static_cast<T>(right)};
    const Op op{};
    const T result = op(operands[0], operands[1]);
    hash = (hash ^ hash >> 32 ^ std::bit_cast<std::uint64_t>(static_cast<double>(result))) * 0x9E3779B97F4A7C15;
  }
  return hash;
}

/// The compiler can try such an operator on samples. At run time no operator ever sees values that it was not given.
template <class Op, class T>
concept ConstantReducer = std::is_arithmetic_v<T> && std::is_empty_v<Op> && std::default_initializable<Op> &&
                          requires { typename std::integral_constant<std::uint64_t, hash_of_results<T, Op>()>; };

/// Two lambdas that do the same have different types and addresses, so only their results can tell lambdas apart.
/// `code` is the function that applies the operator.
template <class T, class Op, class Code>
OperatorId identify(const Op& op, Code* code) {
  if constexpr (ConstantReducer<Op, T>) {
    constexpr std::uint64_t hash = hash_of_results<T, Op>();
    constexpr OperatorId::Kind kind = hash == hash_of_results<T, Sum>()   ? OperatorId::sum
                                      : hash == hash_of_results<T, Max>() ? OperatorId::max
                                      : hash == hash_of_results<T, Min>() ? OperatorId::min
                                                                          : OperatorId::by_results;
    return {kind, hash};
  } else if constexpr (std::same_as<Op, Sum> || std::same_as<Op, std::plus<>> || std::same_as<Op, std::plus<T>>) {
    return {OperatorId::sum};
  } else if constexpr (std::same_as<Op, Max> || std::same_as<Op, Min>) {
    return {std::same_as<Op, Max> ? OperatorId::max : OperatorId::min};
  } else if constexpr (std::is_pointer_v<Op>) {
    return {OperatorId::by_address, reinterpret_cast<std::uintptr_t>(op)};
  } else if constexpr (std::is_aggregate_v<Op> || !std::is_arithmetic_v<T>) {
    return {OperatorId::by_address, reinterpret_cast<std::uintptr_t>(code)};
  } else {
    return {OperatorId::unknown};
  }
}

/// A borrowed Reducer with its types erased.
class Reduction {
 public:
  using Apply = void(const void* op, const std::byte* left, const std::byte* right, std::byte* out, std::size_t bytes);
  Reduction(const void* op, Apply* apply, OperatorId id) : op_(op), apply_(apply), id_(id) {}

  template <class T, class Op>
  static Reduction of(const Op& op) {
    static_assert(alignof(T) <= alignof(std::max_align_t), "over-aligned elements cannot be reduced");
    Apply* const apply = [](const void* erased, const std::byte* left, const std::byte* right, std::byte* out,
                            std::size_t bytes) {
      const Op& combine = *static_cast<const Op*>(erased);
      for (std::size_t i = 0; i < bytes / sizeof(T); ++i) {
        reinterpret_cast<T*>(out)[i] =
            combine(reinterpret_cast<const T*>(left)[i], reinterpret_cast<const T*>(right)[i]);
      }
    };
    return {static_cast<const void*>(&op), apply, identify<T>(op, apply)};
  }

  OperatorId id() const { return id_; }
  Reduction with_id(OperatorId id) const { return {op_, apply_, id}; }

  /// `out` may be `left` or `right`.
  void operator()(const std::byte* left, const std::byte* right, std::byte* out, std::size_t bytes) const {
    apply_(op_, left, right, out, bytes);
  }

 private:
  const void* op_;
  Apply* apply_;
  OperatorId id_;
};

/// A reduction, with the owner of its operator unless that outlives the collective anyway.
struct HeldReduction {
  HeldReduction(Reduction erased, std::shared_ptr<const void> held = nullptr)
      : reduction(erased), owner(std::move(held)) {}

  Reduction reduction;
  std::shared_ptr<const void> owner;
};

}  // namespace detail
}  // namespace rondo
