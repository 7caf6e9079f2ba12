#pragma once

#include <source_location>

namespace rondo {

/// The line of the user's program that made a call. Errors name it. As a default argument, write `Caller::current()`.
class Caller : public std::source_location {
 public:
  constexpr Caller(std::source_location line) : std::source_location(line) {}
  /// This form is for a call from C, whose line is looked up only if a report needs it.
  explicit constexpr Caller(const void* return_address) : detail_(return_address) {}

  /// Makes reports also name the library call that the line has made. The text must outlive that call's requests.
  Caller inside(const char* library_call) const {
    Caller caller = *this;
    if (line() != 0) caller.detail_ = library_call;
    return caller;
  }

  /// Returns null if the line is known.
  const void* return_address() const { return line() == 0 ? detail_ : nullptr; }
  /// Returns what was given to `inside`, or null.
  const char* library_call() const { return line() != 0 ? static_cast<const char*>(detail_) : nullptr; }

 private:
  /// One word serves both purposes, so that a caller is passed in two registers.
  const void* detail_ = nullptr;
};

}  // namespace rondo
