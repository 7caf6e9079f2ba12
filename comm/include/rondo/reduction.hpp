#pragma once

#include <cmath>
#include <concepts>
#include <cstddef>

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

/// A borrowed Reducer with its types erased.
class Reduction {
 public:
  using Apply = void(const void* op, const std::byte* left, const std::byte* right, std::byte* out, std::size_t bytes);
  Reduction(const void* op, Apply* apply) : op_(op), apply_(apply) {}

  template <class T, class Op>
  static Reduction of(const Op& op) {
    static_assert(alignof(T) <= alignof(std::max_align_t), "over-aligned elements cannot be reduced");
    return {&op,
            [](const void* erased, const std::byte* left, const std::byte* right, std::byte* out, std::size_t bytes) {
              const Op& combine = *static_cast<const Op*>(erased);
              for (std::size_t i = 0; i < bytes / sizeof(T); ++i) {
                reinterpret_cast<T*>(out)[i] =
                    combine(reinterpret_cast<const T*>(left)[i], reinterpret_cast<const T*>(right)[i]);
              }
            }};
  }

  /// `out` may be `left` or `right`.
  void operator()(const std::byte* left, const std::byte* right, std::byte* out, std::size_t bytes) const {
    apply_(op_, left, right, out, bytes);
  }

 private:
  const void* op_;
  Apply* apply_;
};

}  // namespace detail
}  // namespace rondo
