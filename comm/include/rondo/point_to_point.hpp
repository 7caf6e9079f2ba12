#pragma once

#include <memory>
#include <optional>
#include <vector>

#include <rondo/buffer.hpp>
#include <rondo/error.hpp>
#include <rondo/request.hpp>

namespace rondo {

namespace comm {
class Context;
class Endpoint;
}  // namespace comm

/// Promises that a buffer stays mapped while this object or a copy lives. In return RDMA registers the buffer once,
/// instead of for each long message, and leaves it readable by the ranks that any of it was sent to.
class Pin {
 public:
  Pin() = default;

 private:
  friend class PointToPoint;
  explicit Pin(std::shared_ptr<void> hold) : hold_(std::move(hold)) {}

  std::shared_ptr<void> hold_;
};

/// The calls that pass messages between two ranks of a `Communicator`, or across an `Intercommunicator`.
///
/// One thread of a process may call at a time. Messages from one rank to another match in the order in which they were
/// sent. Tags are not negative.
class PointToPoint {
 public:
  /// Returns once `data` may be reused, which for a long message is only after it was received.
  void send(const SendView& data, int to, int tag = 0, Caller caller = Caller::current()) const;
  /// Returns only after a receive has matched the message.
  void send_synchronous(const SendView& data, int to, int tag = 0, Caller caller = Caller::current()) const;
  /// The message may be shorter than `buffer`.
  Status receive(const ReceiveView& buffer, int from = any_source, int tag = any_tag,
                 Caller caller = Caller::current()) const;
  /// Receives a message of any length.
  template <Element T>
  std::vector<T> receive_vector(int from = any_source, int tag = any_tag, Caller caller = Caller::current()) const {
    const Status status = probe(from, tag, caller);
    std::vector<T> data(status.count<T>());
    receive(data, status.source, status.tag, caller);
    return data;
  }

  Request start_send(const SendView& data, int to, int tag = 0, Caller caller = Caller::current()) const;
  Request start_send_synchronous(const SendView& data, int to, int tag = 0, Caller caller = Caller::current()) const;
  Request start_receive(const ReceiveView& buffer, int from = any_source, int tag = any_tag,
                        Caller caller = Caller::current()) const;

  /// Describes the message that the same receive would get, and leaves it there.
  Status probe(int from = any_source, int tag = any_tag, Caller caller = Caller::current()) const;
  std::optional<Status> try_probe(int from = any_source, int tag = any_tag, Caller caller = Caller::current()) const;

  /// Pin a buffer that holds messages again and again. The pin counts on every communicator.
  [[nodiscard]] Pin pin(const SendView& buffer) const;

 protected:
  friend comm::Endpoint;
  friend comm::Internals;

  explicit PointToPoint(std::shared_ptr<comm::Context> context) : context_(std::move(context)) {}

  std::shared_ptr<comm::Context> context_;
};

}  // namespace rondo
