#pragma once

#include <deque>
#include <functional>

#include "launch/os/event_loop.hpp"
#include "launch/os/local_socket.hpp"
#include "launch/protocol/wire.hpp"

namespace rondo::launch {

/// A pipe or socket on the event loop. Nothing here blocks.
class ByteStream {
 public:
  /// The reader gets what was read, and one empty view at the end.
  using Reader = std::function<void(std::string_view)>;

  ByteStream(asio::io_context& loop, Descriptor descriptor, Reader reader = {});

  /// While reading is paused, the writer blocks once the pipe is full.
  void set_paused(bool paused);
  /// Reads what has already arrived, even if paused.
  void drain();

  /// Queues bytes, which many streams may share, and calls `written` once the queue is empty. If the other end has
  /// closed, the bytes are dropped and `written` is not called.
  void write(std::shared_ptr<const std::string> bytes, std::function<void()> written = {});
  void close() { descriptor_.close(); }
  int descriptor() { return descriptor_.native_handle(); }

 private:
  void await_bytes();
  bool read_some();
  void flush();

  asio::posix::stream_descriptor descriptor_;
  Reader reader_;
  bool paused_ = false;
  bool awaiting_bytes_ = false;
  std::deque<std::shared_ptr<const std::string>> unwritten_;
  /// How much of the first string in the queue has been written.
  std::size_t offset_ = 0;
  std::function<void()> written_;
};

/// Messages over a stream. `receive` takes each by its own type, and `on_closed` is called after the last.
template <class Incoming, class Outgoing>
class Channel {
 public:
  template <class Receive, class OnClosed>
  Channel(asio::io_context& loop, Descriptor socket, Receive receive, OnClosed on_closed)
      : stream_(loop, std::move(socket), [this, receive, on_closed](std::string_view bytes) {
          if (bytes.empty()) return on_closed();
          decoder_.feed(bytes);
          while (const std::optional<Incoming> message = decoder_.next()) std::visit(receive, *message);
        }) {}

  void send(const Outgoing& message) { stream_.write(std::make_shared<std::string>(wire::encode(message))); }
  void drain() { stream_.drain(); }
  void close() { stream_.close(); }
  int descriptor() { return stream_.descriptor(); }

 private:
  wire::Decoder<Incoming> decoder_;
  ByteStream stream_;
};

}  // namespace rondo::launch
