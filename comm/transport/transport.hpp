#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>

#include "comm/base/settings.hpp"
#include "comm/memory/memory_registry.hpp"
#include "comm/protocol/frame.hpp"

namespace rondo::comm {

/// Takes what a transport finds when it is polled.
class FrameSink {
 public:
  virtual ~FrameSink() = default;
  /// The payload is borrowed until the call returns.
  virtual void deliver(const Header& header, ConstBytes payload) = 0;
  /// Where the payload of this `data` frame belongs. A transport that puts it there before delivering saves a copy.
  virtual Bytes destination(const Header& header) = 0;
  /// Gives the result of a get or put that had none when it returned.
  virtual void complete(Handle handle, std::size_t bytes_moved) = 0;
};

/// The lengths that suit a transport. The defaults are those of a network.
struct FrameSizes {
  /// Up to this length, a message is faster sent at once than by a rendezvous.
  std::size_t eager_bytes = 32 << 10;
  /// The longest payload of a `data` frame. From a stream, a piece lands in place however long it is.
  std::size_t piece_bytes = 1 << 30;
};

/// What a peer is to do with memory that is exposed to it.
enum class Access {
  /// It may get the memory at some later time, so nothing should be locked for that alone.
  get_later,
  get,
  /// It may put into the memory, which lies in a region or belongs to a process of the same node.
  put,
};

/// Memory that is open to a peer for as long as this object lives.
struct Exposure {
  RemoteMemory remote = {};
  std::shared_ptr<const void> registration = nullptr;
};

/// The number of bytes that a get or put has moved, counted from the front. It is 0 if the transport refuses. If it is
/// empty, the transfer is under way, and a later `poll` passes the number to `FrameSink::complete`.
using BytesMoved = std::optional<std::size_t>;

/// Moves bytes between processes: as frames, in order for each pair, and if it can by get and put. No call blocks.
class Transport {
 public:
  /// Every transport carries a payload of this length.
  static constexpr std::size_t max_payload = max_eager_bytes;

  virtual ~Transport() = default;

  /// Returns the name that --transport knows it by.
  virtual std::string_view name() const = 0;
  virtual FrameSizes sizes() const { return {}; }

  /// True means that the frame will arrive with no further call here. False is back-pressure: the caller tries the
  /// same frame again before any other to that process, and if it sleeps meanwhile it is woken when there is room.
  virtual bool try_send(ProcessId to, const Header& header, ConstBytes payload) = 0;

  // A transport that cannot reach a peer's memory, such as TCP, keeps these defaults. The bytes then go as frames.

  /// Opens the front of `memory` to the peer: all of it, a part, or nothing if frames would be faster.
  virtual Exposure expose(ProcessId /*peer*/, const LocalMemory& /*memory*/, Access /*access*/) { return {}; }
  /// In both calls, the local memory is no longer than the remote.
  virtual BytesMoved get(ProcessId /*peer*/, const LocalMemory& /*into*/, const RemoteMemory& /*from*/, Handle /*id*/) {
    return 0;
  }
  virtual BytesMoved put(ProcessId /*peer*/, const LocalMemory& /*from*/, const RemoteMemory& /*into*/, Handle /*id*/) {
    return 0;
  }
};

/// Where a process listens, in a form that ranks can pass to each other. Zeros mean that it is not known.
using PackedAddress = std::array<std::byte, 512>;

/// Connects this process to those that share no memory with it, and owns the transports that reach them.
class Network {
 public:
  virtual ~Network() = default;

  /// Starts to connect, unless that has been done.
  virtual void connect(ProcessId peer) = 0;
  /// Returns null until a `poll` has found the peer connected.
  virtual Transport* transport_to(ProcessId peer) = 0;

  // A network looks up the address of a peer when it connects, unless another rank has passed it on.
  virtual PackedAddress address_of(ProcessId /*peer*/) { return {}; }
  virtual void add_address(const PackedAddress& /*address*/) {}

  /// Delivers some of the frames that have arrived, and tells whether anything happened.
  virtual bool poll(FrameSink& sink) = 0;
  /// This is a cheaper `poll`, which may look only where the next frame is likeliest.
  virtual bool poll_likeliest(FrameSink& sink) { return poll(sink); }

  /// Asks that whatever a later `poll` would find wake this process.
  virtual void announce_sleep() = 0;
  /// After this call no get or put writes this process's memory or succeeds in reading it, and no other call may
  /// follow.
  virtual void abort_transfers() noexcept = 0;

  /// Sends nothing more. The process may end once the network is `drained`, and loses nothing that it has sent.
  virtual void close() = 0;
  virtual bool drained() const = 0;
};

}  // namespace rondo::comm
