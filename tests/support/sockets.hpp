#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include <filesystem>

namespace rondo::test {

/// The TCP connections that this process has open.
inline int count_connections() {
  int count = 0;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    sockaddr_storage peer{};
    socklen_t length = sizeof peer;
    const bool connected =
        getpeername(std::stoi(entry.path().filename()), reinterpret_cast<sockaddr*>(&peer), &length) == 0;
    count += connected && (peer.ss_family == AF_INET || peer.ss_family == AF_INET6) ? 1 : 0;
  }
  return count;
}

}  // namespace rondo::test
