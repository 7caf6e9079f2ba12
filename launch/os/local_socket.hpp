#pragma once

#include <sys/socket.h>

#include <string>
#include <string_view>

#include "topology/base/descriptor.hpp"

/// Links between the processes of one host. All their descriptors close on exec.
namespace rondo::launch {

/// The two ends of a pipe or a pair of sockets.
struct DescriptorPair {
  Descriptor reader;
  Descriptor writer;
};

DescriptorPair make_pipe();
DescriptorPair make_socket_pair();

/// The name is abstract, so it leaves no file. Each end accepts only a process of its own user.
Descriptor listen_locally(const std::string& name);
Descriptor accept_locally(const Descriptor& listener);
Descriptor connect_locally(const std::string& name);
ucred peer_of(const Descriptor& socket);

void send_descriptor(const Descriptor& socket, int descriptor);
Descriptor receive_descriptor(const Descriptor& socket);

/// Blocks until all is sent, even on a non-blocking socket.
void send_all(int socket, std::string_view bytes);
/// Blocks until the other end sends no more. `what` is for the error.
std::string receive_all(const Descriptor& socket, std::string_view what);

}  // namespace rondo::launch
