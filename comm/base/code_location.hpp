#pragma once

#include <cstdint>
#include <optional>

namespace rondo::comm {

/// An address in a form that is the same in every process of one program, wherever the system has loaded it.
struct CodeLocation {
  /// A hash that tells programs apart.
  std::uint64_t program;
  std::uint64_t offset;
};

/// Returns nothing for an address outside the executable, as in a shared library or in code made at run time.
std::optional<CodeLocation> locate_in_executable(std::uintptr_t address);

}  // namespace rondo::comm
