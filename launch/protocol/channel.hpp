#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "launch/os/event_loop.hpp"
#include "launch/os/local_socket.hpp"
#include "launch/protocol/wire.hpp"
#include "topology/base/descriptor.hpp"

namespace rondo::launch {

/// A pipe or socket on the event loop. Nothing here blocks.
class ByteStream {
 public:
  /// Gets what was read, and one empty view at the end.
  using Reader = std::function<void(std::string_view)>;

  ByteStream(asio::io_context& loop, Descriptor descriptor, Reader reader = {});

  /// Holds back reading, so that the other end blocks.
  void pause() { paused_ = true; }
  void resume();
  /// Reads what has already arrived, even if paused.
  void drain();

  /// Queues bytes, and calls `written` once the queue is empty. If the other end has gone, neither happens.
  void write(std::string_view bytes, std::function<void()> written = {});
  void close();
  int descriptor() { return descriptor_.native_handle(); }

 private:
  void await_bytes();
  bool read_some();
  void flush();

  asio::posix::stream_descriptor descriptor_;
  Reader reader_;
  bool paused_ = false;
  bool awaiting_bytes_ = false;
  std::string unwritten_;
  std::function<void()> written_;
};

/// Messages over a stream. `receive` takes each by its own type, and `hang_up` is called after the last.
template <class Incoming, class Outgoing>
class Channel {
 public:
  template <class Receive, class HangUp>
  Channel(asio::io_context& loop, Descriptor socket, Receive receive, HangUp hang_up)
      : stream_(loop, std::move(socket), [this, receive, hang_up](std::string_view bytes) {
          if (bytes.empty()) return hang_up();
          decoder_.feed(bytes);
          while (const std::optional<Incoming> message = decoder_.next()) std::visit(receive, *message);
        }) {}

  void send(const Outgoing& message) { stream_.write(wire::encode(message)); }
  void drain() { stream_.drain(); }
  void close() { stream_.close(); }
  int descriptor() { return stream_.descriptor(); }

 private:
  wire::Decoder<Incoming> decoder_;
  ByteStream stream_;
};

}  // namespace rondo::launch
