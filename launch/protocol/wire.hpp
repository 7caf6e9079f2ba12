#pragma once

#include <boost/algorithm/hex.hpp>

#include <cstdint>
#include <cstring>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>

#include <rondo/error.hpp>

#include "comm/base/process_list.hpp"

/// Messages as bytes. A frame is a length, the index of the message in its variant, and the message.
///
/// Plain data travels as it lies in memory, since both ends are the same build. Any other struct must be an aggregate,
/// and travels member by member.
namespace rondo::launch::wire {

using Length = std::uint32_t;
inline constexpr Length max_frame_bytes = 64 << 20;

struct AnyMember {
  template <class T>
  operator T() const;
};

/// An aggregate has as many members as it takes initialisers.
template <class T, class... Members>
consteval int count_members() {
  if constexpr (requires { T{Members()..., AnyMember()}; }) return count_members<T, Members..., AnyMember>();
  return sizeof...(Members);
}

/// Returns references to the members of an aggregate, as Boost.PFR does from Boost 1.75 on.
template <class T>
auto members_of(T& value) {
#define RONDO_MEMBERS(count, ...)                \
  if constexpr (count_members<T>() == (count)) { \
    auto& [__VA_ARGS__] = value;                 \
    return std::tie(__VA_ARGS__);                \
  }
  RONDO_MEMBERS(1, a)
  RONDO_MEMBERS(2, a, b)
  RONDO_MEMBERS(3, a, b, c)
  RONDO_MEMBERS(4, a, b, c, d)
  RONDO_MEMBERS(5, a, b, c, d, e)
  RONDO_MEMBERS(6, a, b, c, d, e, f)
  RONDO_MEMBERS(7, a, b, c, d, e, f, g)
  RONDO_MEMBERS(8, a, b, c, d, e, f, g, h)
  RONDO_MEMBERS(9, a, b, c, d, e, f, g, h, i)
  RONDO_MEMBERS(10, a, b, c, d, e, f, g, h, i, j)
  RONDO_MEMBERS(11, a, b, c, d, e, f, g, h, i, j, k)
  RONDO_MEMBERS(12, a, b, c, d, e, f, g, h, i, j, k, l)
  RONDO_MEMBERS(13, a, b, c, d, e, f, g, h, i, j, k, l, m)
  RONDO_MEMBERS(14, a, b, c, d, e, f, g, h, i, j, k, l, m, n)
  RONDO_MEMBERS(15, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o)
#undef RONDO_MEMBERS
}

template <class T>
void write(std::string& bytes, const T& value) {
  if constexpr (std::is_trivially_copyable_v<T>) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof(T));
  } else if constexpr (std::is_same_v<T, comm::ProcessList>) {
    write(bytes, value.runs);
  } else if constexpr (std::ranges::range<T>) {
    write(bytes, static_cast<Length>(value.size()));
    if constexpr (std::is_same_v<T, std::string>) {
      bytes += value;
    } else {
      for (const auto& item : value) write(bytes, item);
    }
  } else {
    std::apply([&](const auto&... field) { (write(bytes, field), ...); }, members_of(value));
  }
}

inline std::string_view take(std::string_view& bytes, std::size_t count) {
  if (count > bytes.size()) throw Error("a control message is cut short");
  return std::exchange(bytes, bytes.substr(count)).substr(0, count);
}

template <class T>
void read(std::string_view& bytes, T& value) {
  if constexpr (std::is_trivially_copyable_v<T>) {
    take(bytes, sizeof(T)).copy(reinterpret_cast<char*>(&value), sizeof(T));
  } else if constexpr (std::is_same_v<T, comm::ProcessList>) {
    read(bytes, value.runs);
  } else if constexpr (std::ranges::range<T>) {
    Length count = 0;
    read(bytes, count);
    if constexpr (std::is_same_v<T, std::string>) {
      value = take(bytes, count);
    } else {
      while (count-- > 0) read(bytes, value.emplace_back());
    }
  } else {
    std::apply([&](auto&... field) { (read(bytes, field), ...); }, members_of(value));
  }
}

/// A value as one printable word, for a command line or a line of text.
std::string to_hex(const auto& value) {
  std::string bytes;
  write(bytes, value);
  return boost::algorithm::hex(bytes);
}

template <class T>
T from_hex(const std::string& word) {
  const std::string bytes = boost::algorithm::unhex(word);
  std::string_view unread = bytes;
  T value;
  read(unread, value);
  return value;
}

template <class Variant>
std::string encode(const Variant& message) {
  std::string frame(sizeof(Length), '\0');
  write(frame, static_cast<std::uint8_t>(message.index()));
  std::visit([&](const auto& body) { write(frame, body); }, message);
  const auto length = static_cast<Length>(frame.size() - sizeof(Length));
  std::memcpy(frame.data(), &length, sizeof(length));
  return frame;
}

template <class Variant, std::size_t Index = 0>
Variant read_alternative(std::string_view bytes, std::size_t index) {
  if constexpr (Index == std::variant_size_v<Variant>) {
    throw Error("a control message is of unknown kind " + std::to_string(index));
  } else {
    if (index != Index) return read_alternative<Variant, Index + 1>(bytes, index);
    Variant message;
    read(bytes, message.template emplace<Index>());
    return message;
  }
}

/// Cuts a stream of bytes into messages.
template <class Variant>
class Decoder {
 public:
  void feed(std::string_view bytes) {
    buffer_.erase(0, std::exchange(consumed_, 0));
    buffer_ += bytes;
  }

  /// The next message, once all of it has arrived.
  std::optional<Variant> next() {
    std::string_view bytes = std::string_view(buffer_).substr(consumed_);
    Length length = 0;
    if (bytes.size() < sizeof(length)) return std::nullopt;
    read(bytes, length);
    if (length > max_frame_bytes)
      throw Error("a control message claims to be " + std::to_string(length) + " bytes long");
    if (bytes.size() < length) return std::nullopt;

    consumed_ += sizeof(length) + length;
    std::string_view frame = bytes.substr(0, length);
    std::uint8_t index = 0;
    read(frame, index);
    return read_alternative<Variant>(frame, index);
  }

 private:
  std::string buffer_;
  std::size_t consumed_ = 0;
};

}  // namespace rondo::launch::wire
