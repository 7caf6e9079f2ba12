#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

#include "comm/base/settings.hpp"
#include "comm/protocol/frame.hpp"

namespace rondo::comm {

class FrameSink {
 public:
  virtual ~FrameSink() = default;
  /// The payload is borrowed until the call returns.
  virtual void deliver(const Header& header, ConstBytes payload) = 0;
  /// Where the payload of this `data` frame belongs. A transport that puts it there before delivering saves a copy.
  virtual Bytes destination(const Header& header) = 0;
};

/// The lengths that suit a transport.
struct FrameSizes {
  /// Up to this length, a message is faster sent at once than offered.
  std::size_t eager_bytes;
  /// The longest payload of a `data` frame.
  std::size_t piece_bytes;
};

/// Moves frames between processes, in order for each pair. No call blocks.
class Transport {
 public:
  /// Every transport carries a payload of this length.
  static constexpr std::size_t max_payload = max_eager_bytes;

  virtual ~Transport() = default;

  virtual FrameSizes sizes(ProcessId to) = 0;

  /// True means that the frame will arrive with no further call here. False is back-pressure: the caller tries the
  /// same frame again before any other to that process, and if it sleeps meanwhile it is woken when there is room.
  virtual bool try_send(ProcessId to, const Header& header, ConstBytes payload) = 0;

  /// Delivers some of the frames that have arrived, and tells whether anything happened.
  virtual bool poll(FrameSink& sink) = 0;
};

/// The transport to processes that share no memory with this one. A frame to a process that is not yet connected
/// starts the connection and is refused.
class Network : public Transport {
 public:
  virtual void connect(ProcessId peer) = 0;
  virtual bool is_connected(ProcessId peer) = 0;
  /// What carries the frames of a connected peer, by its name in --transport.
  virtual std::string_view transport_to(ProcessId peer) = 0;

  /// A `poll` that may look only where the next frame is likeliest.
  virtual bool glance(FrameSink& sink) { return poll(sink); }

  /// Asks that whatever a later `poll` would find wake this process.
  virtual void announce_sleep() = 0;
  /// The buffer stays mapped while the result lives, so a transport may keep it registered.
  virtual std::shared_ptr<void> pin(ConstBytes buffer) = 0;
  /// Stops any device that is writing into a `destination` or may read a payload. The network is of no use afterwards.
  virtual void abort_transfers() noexcept {}

  /// Sends nothing more. The process may end once the network is `drained`, and loses nothing that it has sent.
  virtual void close() = 0;
  virtual bool drained() const = 0;
};

}  // namespace rondo::comm
