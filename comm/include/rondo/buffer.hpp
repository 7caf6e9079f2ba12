#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <ranges>
#include <span>
#include <type_traits>
#include <vector>

namespace rondo {

/// A type whose bytes mean the same in another process.
template <class T>
concept Element = std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>;

/// Elements that lie side by side: a span, vector, array or string.
template <class R>
concept Buffer =
    std::ranges::contiguous_range<R> && std::ranges::sized_range<R> && Element<std::ranges::range_value_t<R>>;

/// One element on its own.
template <class T>
concept Value = Element<T> && !std::ranges::range<T>;

namespace detail {

/// What the two sides of a transfer must agree on. Bytes, characters and structs are `packed`, which matches any type.
enum class ElementType : std::uint8_t { packed, i8, i16, i32, i64, u8, u16, u32, u64, f32, f64 };

template <Element T>
constexpr ElementType element_type() {
  if constexpr (std::is_same_v<T, float>) return ElementType::f32;
  if constexpr (std::is_same_v<T, double>) return ElementType::f64;
  if constexpr (std::is_integral_v<T> && !std::is_same_v<T, char> && sizeof(T) <= 8) {
    const ElementType narrowest = std::is_signed_v<T> ? ElementType::i8 : ElementType::u8;
    return static_cast<ElementType>(static_cast<int>(narrowest) + std::countr_zero(sizeof(T)));
  }
  return ElementType::packed;
}

}  // namespace detail

/// Borrows a buffer or a single value, and remembers the type of its elements. Both convert to it implicitly.
template <class Byte>
struct BufferView {
  std::span<Byte> bytes;
  std::size_t element_size = 1;
  detail::ElementType type = detail::ElementType::packed;

  BufferView() = default;

  template <Buffer R>
    requires std::is_const_v<Byte> || std::ranges::output_range<R, std::ranges::range_value_t<R>>
  BufferView(R&& buffer)  // NOLINT(bugprone-forwarding-reference-overload): a view is not a Buffer
      : bytes(reinterpret_cast<Byte*>(std::ranges::data(buffer)),
              std::ranges::size(buffer) * sizeof(std::ranges::range_value_t<R>)),
        element_size(sizeof(std::ranges::range_value_t<R>)),
        type(detail::element_type<std::ranges::range_value_t<R>>()) {}

  template <class T>
    requires Value<std::remove_const_t<T>> && (!requires(T view) { view.element_size; }) &&
             (std::is_const_v<Byte> || !std::is_const_v<T>)
  BufferView(T& value) : BufferView(std::span<T>(&value, 1)) {}

  std::size_t count() const { return bytes.size() / element_size; }
};

using SendView = BufferView<const std::byte>;
using ReceiveView = BufferView<std::byte>;

/// One rank's part of a buffer, in elements.
struct Block {
  std::size_t offset = 0;
  std::size_t count = 0;
};

/// Blocks of the given lengths, end to end.
inline std::vector<Block> adjacent_blocks(std::span<const std::size_t> counts) {
  std::vector<Block> blocks;
  blocks.reserve(counts.size());
  std::size_t offset = 0;
  for (const std::size_t count : counts) {
    blocks.push_back({offset, count});
    offset += count;
  }
  return blocks;
}

namespace detail {

struct ParcelView {
  int rank;
  SendView data;
};

}  // namespace detail
}  // namespace rondo
