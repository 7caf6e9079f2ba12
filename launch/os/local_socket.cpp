#include "launch/os/local_socket.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/un.h>

#include <array>
#include <cstring>

namespace rondo::launch {
namespace {

/// Makes a socket, and binds or connects it to the name.
Descriptor socket_at(const std::string& name, decltype(::connect) attach, std::string_view what) {
  Descriptor socket(checked(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), what));
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
  checked(TEMP_FAILURE_RETRY(attach(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof address)), what);
  return socket;
}

/// A message of one byte, with room for one descriptor.
struct DescriptorMessage {
  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{nullptr, 0, &data, 1, control.data(), control.size(), 0};
};

}  // namespace

DescriptorPair make_pipe() {
  std::array<int, 2> ends{};
  checked(pipe2(ends.data(), O_CLOEXEC), "create a pipe");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

DescriptorPair make_socket_pair() {
  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "create a pair of sockets");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

Descriptor listen_locally(const std::string& name) {
  Descriptor listener = socket_at(name, ::bind, "take the socket " + name);
  checked(::listen(listener.get(), SOMAXCONN), "listen on " + name);
  return listener;
}

Descriptor accept_locally(const Descriptor& listener) {
  for (;;) {
    Descriptor socket(
        checked(TEMP_FAILURE_RETRY(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)), "admit a rank"));
    if (peer_of(socket).uid == geteuid()) return socket;
  }
}

Descriptor connect_locally(const std::string& name) {
  Descriptor socket = socket_at(name, ::connect, "reach the socket " + name);
  if (peer_of(socket).uid != geteuid()) throw Error("another user holds the socket " + name);
  return socket;
}

ucred peer_of(const Descriptor& socket) {
  ucred peer{};
  socklen_t length = sizeof peer;
  checked(getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &length), "identify a socket's peer");
  return peer;
}

void send_descriptor(const Descriptor& socket, int descriptor) {
  DescriptorMessage envelope;
  cmsghdr* header = CMSG_FIRSTHDR(&envelope.message);
  header->cmsg_len = CMSG_LEN(sizeof descriptor);
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(header), &descriptor, sizeof descriptor);
  checked(TEMP_FAILURE_RETRY(sendmsg(socket.get(), &envelope.message, MSG_NOSIGNAL)), "pass a descriptor");
}

Descriptor receive_descriptor(const Descriptor& socket) {
  DescriptorMessage envelope;
  checked(TEMP_FAILURE_RETRY(recvmsg(socket.get(), &envelope.message, MSG_CMSG_CLOEXEC)), "receive a descriptor");
  const cmsghdr* header = CMSG_FIRSTHDR(&envelope.message);
  if (header == nullptr) throw Error("the first rank of this node ended before it had shared the node's memory");
  int descriptor = -1;
  std::memcpy(&descriptor, CMSG_DATA(header), sizeof descriptor);
  return Descriptor(descriptor);
}

void send_all(int socket, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = TEMP_FAILURE_RETRY(send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL));
    if (pollfd room{socket, POLLOUT, 0}; sent < 0 && errno == EAGAIN) {
      poll(&room, 1, -1);
    } else {
      bytes.remove_prefix(checked(sent, "reach the agent"));
    }
  }
}

std::string receive_all(const Descriptor& socket, std::string_view what) {
  std::string bytes;
  for (std::array<char, 4096> block;;) {
    const ssize_t count = checked(TEMP_FAILURE_RETRY(read(socket.get(), block.data(), block.size())), what);
    if (count == 0) return bytes;
    bytes.append(block.data(), count);
  }
}

}  // namespace rondo::launch
