#pragma once

#include <source_location>

namespace rondo {

/// The line of the user's program that made a call. Errors name it. As a default argument, write `Caller::current()`.
class Caller : public std::source_location {
 public:
  constexpr Caller(std::source_location line) : std::source_location(line) {}
  /// For a call from C, whose line is looked up only if a report needs it.
  explicit constexpr Caller(const void* return_address) : return_address_(return_address) {}

  /// Null if the line is known.
  const void* return_address() const { return return_address_; }

 private:
  const void* return_address_ = nullptr;
};

}  // namespace rondo
