#include "comm/base/code_location.hpp"

#include <link.h>

#include <algorithm>
#include <limits>
#include <span>
#include <string>

namespace rondo::comm {
namespace {

struct Executable {
  std::uintptr_t start = std::numeric_limits<std::uintptr_t>::max();
  std::uintptr_t end = 0;
  std::uint64_t hash = 0;
};

/// The hash covers the sizes of the segments, and the notes, which hold the linker's build id.
Executable measure_executable() {
  dl_phdr_info object{};
  // The executable is the first object to be listed.
  const auto keep_first = [](dl_phdr_info* first, std::size_t, void* kept) {
    *static_cast<dl_phdr_info*>(kept) = *first;
    return 1;
  };
  dl_iterate_phdr(keep_first, &object);

  Executable executable;
  std::string traits(reinterpret_cast<const char*>(object.dlpi_phdr), object.dlpi_phnum * sizeof *object.dlpi_phdr);
  for (const auto& segment : std::span(object.dlpi_phdr, object.dlpi_phnum)) {
    const std::uintptr_t start = object.dlpi_addr + segment.p_vaddr;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers
    if (segment.p_type == PT_NOTE) traits.append(reinterpret_cast<const char*>(start), segment.p_memsz);
    if (segment.p_type != PT_LOAD) continue;
    executable.start = std::min(executable.start, start);
    executable.end = std::max<std::uintptr_t>(executable.end, start + segment.p_memsz);
  }
  executable.hash = std::hash<std::string>()(traits);
  return executable;
}

}  // namespace

std::optional<CodeLocation> locate_in_executable(std::uintptr_t address) {
  static const Executable executable = measure_executable();
  if (address < executable.start || address >= executable.end) return std::nullopt;
  return CodeLocation{executable.hash, address - executable.start};
}

}  // namespace rondo::comm
