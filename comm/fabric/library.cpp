#include "comm/fabric/library.hpp"

#include <array>
#include <csignal>

namespace rondo::comm {

/// Debian's libfabric loads libinfinipath, which takes these signals for itself. A crash would then end with status 1
/// and no report, and SIGTERM with no checkpoint.
SharedLibrary FabricLibrary::load() {
  constexpr std::array signals = {SIGSEGV, SIGBUS, SIGILL, SIGABRT, SIGINT, SIGTERM};
  if (dlopen("libfabric.so.1", RTLD_NOW | RTLD_NOLOAD) != nullptr) return {"libfabric", "version 1.9"};
  std::array<struct sigaction, signals.size()> actions{};
  for (std::size_t i = 0; i < signals.size(); ++i) sigaction(signals[i], nullptr, &actions[i]);
  SharedLibrary library("libfabric", "version 1.9");
  for (std::size_t i = 0; i < signals.size(); ++i) sigaction(signals[i], &actions[i], nullptr);
  return library;
}

}  // namespace rondo::comm
