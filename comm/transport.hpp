#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "comm/frame.hpp"
#include "comm/settings.hpp"

namespace rondo::comm {

class ShmTransport;

class FrameSink {
 public:
  virtual ~FrameSink() = default;
  /// The payload is borrowed until the call returns.
  virtual void deliver(const Header& header, ConstBytes payload) = 0;
};

/// Moves frames between processes, in order for each pair. No call blocks.
class Transport {
 public:
  /// Every transport carries a payload of this length.
  static constexpr std::size_t max_payload = max_eager_bytes;

  virtual ~Transport() = default;

  /// True means that the frame will arrive with no further call here. False is back-pressure: the caller tries the
  /// same frame again later, and if it sleeps meanwhile it is woken when there is room.
  virtual bool try_send(ProcessId to, const Header& header, ConstBytes payload) = 0;

  /// Delivers some of the frames that have arrived, and tells whether there were any.
  virtual bool poll(FrameSink& sink) = 0;

  /// Copies straight out of another process's memory, if the system allows it.
  virtual bool try_read(ProcessId /*from*/, std::uint64_t /*address*/, Bytes /*into*/) { return false; }

  /// Asks that whatever happens from now on wake this process. Refuses if a frame is already on its way in.
  virtual bool announce_sleep() = 0;
  virtual void announce_waking() = 0;

  /// The memory that all these processes share with this one, if there is any.
  virtual ShmTransport* shared_with(std::span<const ProcessId> /*processes*/) { return nullptr; }
};

}  // namespace rondo::comm
