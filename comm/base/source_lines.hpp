#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>

// Nothing here allocates, so it may be used by the handler of a crash that has ruined the heap.

namespace rondo::comm {

/// A place in the program, or in a shared library, that this process has loaded.
struct ObjectOffset {
  const char* object;
  bool is_program;
  /// The address as the object's own tables give it.
  std::uintptr_t offset;
  /// The exported function that holds the address, or null.
  const char* exported_function;
};

std::optional<ObjectOffset> find_object_of(std::uintptr_t address);

struct SourceLine {
  /// The position of its offset among those that were looked up.
  std::size_t index = 0;
  /// The name as the linker spells it, or nothing if it is unknown.
  std::string_view function = {};
  std::string_view file = {};
  /// This is 0 if the file and line are unknown.
  int line = 0;
};

inline constexpr std::size_t max_offsets_per_lookup = 64;

/// Runs binutils' addr2line on an object's file. `on_line` is called for each offset in turn, even if nothing can be
/// learnt of it, and once more for each function that the code has been inlined into.
void look_up_source_lines(const char* path, std::span<const std::uintptr_t> offsets,
                          const std::function<void(const SourceLine&)>& on_line);

}  // namespace rondo::comm
