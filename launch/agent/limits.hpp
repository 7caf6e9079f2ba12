#pragma once

#include <cstddef>
#include <string>

#include "launch/protocol/messages.hpp"

namespace rondo::launch {

/// Throws an `InputError` if one host cannot run this many ranks.
void check_ranks_on_host(std::size_t ranks, const std::string& host);

SocketLimits read_socket_limits();

/// Raises the soft limit on descriptors as far as the agent needs to start these ranks, which inherit it.
void make_room_for_ranks(std::size_t ranks, std::size_t cores);

}  // namespace rondo::launch
