#pragma once

#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include <rondo/error.hpp>

namespace rondo {

/// Throws "cannot WHAT: REASON" for the system call that just failed.
[[noreturn]] inline void throw_errno(std::string_view what) {
  const std::string reason = std::generic_category().message(errno);
  throw Error("cannot " + std::string(what) + ": " + reason);
}

/// Passes on the result of a system call, or throws if it failed.
template <class Result>
Result checked(Result result, std::string_view what) {
  if (result < 0) throw_errno(what);
  return result;
}

inline rlimit resource_limit(decltype(RLIMIT_AS) resource) {
  rlimit limit{};
  checked(::getrlimit(resource, &limit), "read a limit of the process");
  return limit;
}

/// Owns a file descriptor, or none.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (*this) ::close(number_);
  }

  explicit operator bool() const { return number_ >= 0; }
  int get() const { return number_; }
  [[nodiscard]] int release() { return std::exchange(number_, -1); }

 private:
  int number_ = -1;
};

}  // namespace rondo
