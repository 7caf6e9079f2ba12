#pragma once

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>
#include <string_view>

namespace rondo::comm {

/// Makes the socket's end, by a close or by the death of its process, a reset that discards what is still unsent.
///
/// A connection that both ends close in the usual way holds a local port for a minute, in TIME_WAIT, and a few jobs in
/// a row would use up the ports. One that either end resets holds none. Linux still lets the peer read what it has
/// received.
inline void reset_on_close(int socket, bool resets = true) {
  const linger option{.l_onoff = resets ? 1 : 0, .l_linger = 0};
  ::setsockopt(socket, SOL_SOCKET, SO_LINGER, &option, sizeof option);
}

/// BBR spreads packets out at the rate that it has seen lately, and so delays the bursts in which ranks talk. Any other
/// algorithm is left as the site chose it. Reno is the one that every user may ask for.
///
/// Call it before the socket connects or listens. A connection that has begun with BBR stays paced under any algorithm.
inline void avoid_pacing(int socket) {
  std::array<char, 16> algorithm{};
  socklen_t length = algorithm.size() - 1;
  ::getsockopt(socket, IPPROTO_TCP, TCP_CONGESTION, algorithm.data(), &length);
  if (std::string_view(algorithm.data()).starts_with("bbr"))
    ::setsockopt(socket, IPPROTO_TCP, TCP_CONGESTION, "reno", 4);
}

}  // namespace rondo::comm
