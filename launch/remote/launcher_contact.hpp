#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "comm/connect/handshake.hpp"
#include "comm/connect/host_addresses.hpp"
#include "topology/base/backoff.hpp"
#include "topology/base/descriptor.hpp"

namespace rondo::launch {

/// Paces repeated logins, and an agent's repeated attempts to connect.
inline constexpr Backoff start_backoff{.first_seconds = 0.075, .longest_seconds = 1.5};

/// All that an agent on another host needs to connect to the launcher.
struct LauncherContact {
  comm::HostAddresses launcher;
  std::uint16_t port = 0;
  comm::Secret secret;
  /// How long to go on trying.
  double timeout_seconds = 0;

  /// One printable line with no newline. It holds the secret, so keep it off command lines, logs and the environment.
  std::string text() const;
  /// Throws if the text is malformed, or comes from another version.
  static LauncherContact parse(std::string_view text);
};

/// Blocks until the launcher has accepted this process as that agent, and returns the link. Throws on failure.
Descriptor connect_to_launcher(std::string_view contact, int agent_id);

}  // namespace rondo::launch
