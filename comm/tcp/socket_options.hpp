#pragma once

#include <sys/socket.h>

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

}  // namespace rondo::comm
