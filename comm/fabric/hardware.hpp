#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "comm/base/settings.hpp"

namespace rondo::comm {

/// Returns the name of this node's network if it is one that verbs cannot use well. Asking libfabric would take tenths
/// of a second on every other node.
inline std::optional<std::string> find_fabric_hardware() {
  std::error_code absent;
  if (!std::filesystem::is_empty("/sys/class/cxi", absent) && !absent) return "Slingshot";
  for (const auto& device : std::filesystem::directory_iterator("/sys/class/infiniband", absent)) {
    const std::filesystem::path driver = std::filesystem::read_symlink(device.path() / "device/driver", absent);
    if (driver.filename() == "efa") return "EFA";
    if (driver.filename() == "hfi1") return "Omni-Path";
  }
  return std::nullopt;
}

/// libfabric also runs on verbs and on TCP, and on Omni-Path verbs works slowly. So where both transports are allowed,
/// fabric is for its own hardware alone, and comes first there.
inline bool wants_fabric(const Transports& allowed) {
  return allowed.fabric && (!allowed.verbs || find_fabric_hardware());
}

}  // namespace rondo::comm
