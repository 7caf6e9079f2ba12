// All targets are one program, since each would link the same libraries. FUZZ_TARGET chooses.

#include <cstdint>
#include <cstdlib>
#include <map>

#include "tests/fuzz/targets.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace rondo::fuzz;
  static const auto target = std::map<std::string_view, void (*)(std::string_view)>{
      {"frames", frames},     {"control_messages", control_messages},
      {"listener", listener}, {"caller", caller},
      {"hostfile", hostfile}, {"node_list", node_list},
      {"deck", deck}}.at(std::getenv("FUZZ_TARGET"));
  target({reinterpret_cast<const char*>(data), size});
  return 0;
}
