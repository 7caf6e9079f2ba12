#pragma once

#include <sys/socket.h>

#include <array>
#include <mutex>
#include <optional>

#include "launch/os/local_socket.hpp"
#include "launch/protocol/messages.hpp"
#include "launch/protocol/wire.hpp"

namespace rondo::launch {

/// A rank's end of the link to its agent. Any thread may send, and one at a time may read.
class AgentLink {
 public:
  explicit AgentLink(Descriptor socket) : socket_(std::move(socket)) {}

  int descriptor() const { return socket_.get(); }

  void send(const FromRank& message) {
    const std::string frame = wire::encode(message);
    const std::scoped_lock lock(mutex_);
    send_all(socket_.get(), frame);
  }

  /// Reads once, and tells whether the agent is still there.
  bool read() {
    std::array<char, 4096> bytes;
    const ssize_t count = TEMP_FAILURE_RETRY(recv(socket_.get(), bytes.data(), bytes.size(), 0));
    if (count > 0) decoder_.feed({bytes.data(), static_cast<std::size_t>(count)});
    return count > 0 || (count < 0 && errno == EAGAIN);
  }

  std::optional<ToRank> next() { return decoder_.next(); }

 private:
  Descriptor socket_;
  std::mutex mutex_;
  wire::Decoder<ToRank> decoder_;
};

}  // namespace rondo::launch
