#pragma once

#include <dlfcn.h>
#include <fmt/format.h>

#include <string>

#include <rondo/error.hpp>

namespace rondo::comm {

/// A library that is loaded when it is first needed, so that a program starts on a machine without it. It is never
/// unloaded, since the providers of libibverbs and libfabric do not expect that.
class SharedLibrary {
 public:
  /// `oldest_version` is for the message about a function that is missing.
  SharedLibrary(std::string name, std::string oldest_version)
      : name_(std::move(name)), oldest_version_(std::move(oldest_version)) {
    if (dlopen((name_ + ".so.1").c_str(), RTLD_NOW | RTLD_GLOBAL) == nullptr)
      throw Error(fmt::format("cannot load {} ({})", name_, dlerror()));
  }

  /// This searches as the dynamic linker would, so that a preloaded library can stand in front.
  void* find(const char* symbol) const {
    void* function = dlsym(RTLD_DEFAULT, symbol);
    if (function == nullptr)
      throw Error(fmt::format("{} lacks {}, which came with {}", name_, symbol, oldest_version_));
    return function;
  }

 private:
  std::string name_;
  std::string oldest_version_;
};

/// Declares a member that points to a function of the `SharedLibrary` called `library_`.
// NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is a declarator
#define RONDO_FUNCTION(name, symbol) decltype(&::symbol) name = reinterpret_cast<decltype(name)>(library_.find(#symbol))

}  // namespace rondo::comm
