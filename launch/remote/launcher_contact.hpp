#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>

#include "comm/connect/handshake.hpp"
#include "comm/connect/host_addresses.hpp"
#include "topology/base/backoff.hpp"
#include "topology/base/descriptor.hpp"

namespace rondo::launch {

/// Paces repeated logins, and an agent's repeated attempts to connect.
inline constexpr Backoff start_backoff{.first_seconds = 0.075, .longest_seconds = 1.5};

/// All that an agent on another host needs to call the launcher.
struct LauncherContact {
  comm::HostAddresses launcher;
  std::uint16_t port = 0;
  comm::Secret secret;
  /// How long to go on trying.
  double patience_seconds = 0;

  static auto fields(auto& self) { return std::tie(self.launcher, self.port, self.secret, self.patience_seconds); }

  /// One printable line with no newline. It holds the secret, so keep it off command lines, logs and the environment.
  std::string text() const;
  /// Throws if the text is no ticket, or is that of another version.
  static LauncherContact parse(std::string_view text);
};

/// Blocks until the launcher has taken this process for the agent of `node`, and returns the link. Throws if it cannot.
Descriptor call_launcher(std::string_view ticket, int node);

}  // namespace rondo::launch
