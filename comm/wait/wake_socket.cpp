#include "comm/wait/wake_socket.hpp"

#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <charconv>
#include <cstddef>

namespace rondo::comm {
namespace {

/// The kernel names a socket that is bound without a name with a zero byte and five hex digits: see unix(7).
constexpr int name_digits = 5;
constexpr socklen_t name_length = offsetof(sockaddr_un, sun_path) + 1 + name_digits;

Descriptor open_datagram_socket() {
  return Descriptor(checked(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), "open a socket to wake ranks with"));
}

/// Returns false if a buffer was full. A process that has ended needs no waking.
bool try_wake(const Descriptor& from, WakeAddress to, ProcessId self) {
  sockaddr_un name{.sun_family = AF_UNIX, .sun_path = {}};
  fmt::format_to(name.sun_path + 1, "{:0{}x}", static_cast<std::uint32_t>(to), name_digits);
  if (::sendto(from.get(), &self, sizeof self, MSG_DONTWAIT, reinterpret_cast<sockaddr*>(&name), name_length) > 0)
    return true;
  if (errno != EAGAIN && errno != ECONNREFUSED) throw_errno("wake another rank");
  return errno == ECONNREFUSED;
}

}  // namespace

WakeSocket::WakeSocket(std::chrono::milliseconds longest_wait, ProcessId self)
    : longest_wait_(longest_wait), self_(self), socket_(open_datagram_socket()) {
  const timeval limit{longest_wait.count() / 1000, longest_wait.count() % 1000 * 1000};
  checked(::setsockopt(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit), "limit a sleep");
  sockaddr_un name{.sun_family = AF_UNIX, .sun_path = {}};
  socklen_t length = sizeof name;
  checked(::bind(socket_.get(), reinterpret_cast<sockaddr*>(&name), sizeof name.sun_family), "name a socket");
  checked(::getsockname(socket_.get(), reinterpret_cast<sockaddr*>(&name), &length), "read a socket's name");
  std::uint32_t number = 0;
  std::from_chars(name.sun_path + 1, name.sun_path + 1 + name_digits, number, 16);
  address_ = WakeAddress{number};
  watch(socket_.get());
}

void WakeSocket::wake(WakeAddress other) {
  // Unread datagrams count against their sender, which is full after a few hundred. If a fresh socket fails too, it is
  // the receiver that is full of wake-ups, and one more would tell it nothing.
  if (!try_wake(socket_, other, self_)) try_wake(open_datagram_socket(), other, self_);
}

std::optional<ProcessId> WakeSocket::wait() {
  if (watched_.size() > 1 &&
      (::poll(watched_.data(), watched_.size(), longest_wait_.count()) <= 0 || watched_[0].revents == 0))
    return std::nullopt;
  if (ProcessId waker{}; ::recv(socket_.get(), &waker, sizeof waker, 0) >= 0) return waker;
  if (errno != EINTR && errno != EAGAIN) throw_errno("wait for another rank");
  return std::nullopt;
}

}  // namespace rondo::comm
