#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>

namespace rondo::comm {

using ConstBytes = std::span<const std::byte>;
using Bytes = std::span<std::byte>;

/// Copies between buffers that may overlap, or be empty and null.
inline void move_bytes(ConstBytes from, std::byte* to) {
  // One number is the commonest message, and a copy of a fixed length needs no function call.
  if (from.size() == sizeof(double)) return void(std::memmove(to, from.data(), sizeof(double)));
  if (!from.empty() && from.data() != to) std::memmove(to, from.data(), from.size());
}

/// Reads a payload that carries one value.
template <class T>
T value_in(ConstBytes payload) {
  T value{};
  move_bytes(payload.first(std::min(payload.size(), sizeof value)), reinterpret_cast<std::byte*>(&value));
  return value;
}

template <class T>
ConstBytes payload_of(const T& value) {
  return std::as_bytes(std::span(&value, 1));
}

inline void prefetch_for_writing(const void* address) {
#ifdef __x86_64__
  // The builtin prefetches for reading unless told the processor's model, though all accept this instruction.
  asm("prefetchw (%0)" : : "r"(address));
#else
  __builtin_prefetch(address, 1);
#endif
}

}  // namespace rondo::comm
