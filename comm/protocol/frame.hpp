#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "comm/base/bytes.hpp"
#include "comm/base/process_id.hpp"
#include "comm/protocol/signature.hpp"

namespace rondo::comm {

/// Names a communicator for the whole job: the id of its first process, and a number that this process uses only once.
enum class ContextId : std::uint64_t {};

/// The numbers of the communicators that a group has from its start. Those of later ones follow.
enum class PredefinedContext : std::uint32_t { world, across, with_parents, last = with_parents };

template <class Number>
ContextId context_id(ProcessId first, Number number) {
  return ContextId{std::uint64_t{index_of(first)} << 32 | static_cast<std::uint32_t>(number)};
}

/// Names a transfer under way within the process that started it.
enum class Handle : std::uint64_t {};

/// What a receive selects a message by, and then checks it against.
struct Envelope {
  ContextId context;
  Signature signature;
  std::int32_t source;
  std::int32_t tag;
};

enum class FrameKind : std::uint8_t {
  /// A whole message. It spends credit.
  eager,
  /// An envelope with an `Offer`. The receiver answers it, once it is matched, with `taken` or `accept`.
  offer,
  /// The receiver has read the offered bytes itself.
  taken,
  /// The receiver asks for the offered bytes as `data` frames.
  accept,
  data,
  /// Nothing but the credits that every header can carry.
  credit,

  // Only within a node.

  /// The receiver is reading the front of an offered message, and the sender may write the rest: an `Invitation`.
  invite,
  /// The sender has taken up the invitation. The payload is how many bytes it wrote.
  helped,
};

/// The payload of a frame that carries one value.
template <class T>
T value_in(ConstBytes payload) {
  T value{};
  move_bytes(payload.first(std::min(payload.size(), sizeof value)), reinterpret_cast<std::byte*>(&value));
  return value;
}

template <class T>
ConstBytes payload_of(const T& value) {
  return std::as_bytes(std::span(&value, 1));
}

/// The payload of an `offer` frame.
struct Offer {
  std::uint64_t bytes;
  Handle send;
  /// Where the receiver may read the message in the sender's memory, or 0.
  std::uint64_t address;
};

/// The payload of an `invite` frame.
struct Invitation {
  /// The last bytes of the message, and where they belong in the receiver's memory.
  std::uint64_t bytes;
  std::uint64_t address;
};

/// The start of every frame. Transports move it without looking inside.
struct Header {
  struct Handles {
    Handle send;
    Handle receive;
  };

  union {
    /// Of `eager` and `offer` frames.
    Envelope envelope;
    /// Of the others.
    Handles handles;
  };
  ProcessId sender;
  FrameKind kind : 4;
  /// Credits that the sender gives back.
  std::uint32_t credits : 23;
  /// The sender wants its own credits back once 2 to this power are owed. It says so itself, since processes that
  /// started at different times have different allowances.
  std::uint32_t refund_exponent : 5;
};

static_assert(sizeof(Header) == 32);

}  // namespace rondo::comm
