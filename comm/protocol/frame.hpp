#pragma once

#include <cstddef>
#include <cstdint>

#include <rondo/detail/region.hpp>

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

/// Names the send or the receive of a rendezvous within its own process.
enum class Handle : std::uint64_t {};

/// What a receive selects a message by, and then checks it against.
struct Envelope {
  ContextId context;
  Signature signature;
  std::int32_t source;
  std::int32_t tag;
};

/// messages/rendezvous.cpp shows how the frames of a long message follow each other.
enum class FrameKind : std::uint8_t {
  /// The payload is a whole message. The frame spends credit.
  eager,
  /// The sender announces a message with a `RequestToSend`.
  request_to_send,
  /// The receiver has the whole message, and needs the sender's buffer no longer.
  finished,
  /// The receiver asks for a part of the message with a `PartRequest`.
  clear_to_send,
  /// The payload is the next piece of that part.
  data,
  /// The frame only returns credits, as every header can.
  credit,
  /// The receiver wants a grant of credit back. The sender answers with one of the next two.
  recall_grant,
  grant_released,
  grant_kept,
  /// The payload is the `RemoteMemory` from which the receiver may get the front of that part.
  source_exposed,
  /// The payload is the number of bytes that the sender has put.
  put_done,
  /// Within a node, the receiver is getting the front of a message, and the sender may put the `PartRequest`.
  invitation,
};

/// Memory that one process has exposed to another's get or put. A length of 0 means that nothing is exposed.
struct RemoteMemory {
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;
  /// Within a node, this is the shared region that holds the bytes, if there is one.
  RegionHandle region = {};
  /// On a network, this is the key of the memory's registration.
  std::uint64_t key = 0;
};

struct RequestToSend {
  std::uint64_t bytes : 63 = 0;
  /// Set if the message would have travelled eagerly, had its sender had the credit.
  std::uint64_t lacks_credit : 1 = 0;
  Handle send{};
  /// Where the receiver may get the front of the message, or all of it.
  RemoteMemory exposed = {};
};

/// A part of a message that its receiver asks the sender for.
struct PartRequest {
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
  /// Where the sender may put the part.
  RemoteMemory exposed = {};
  /// This is 0 once a get of the receiver has been refused. It is a whole word so that no padding is sent.
  std::uint64_t can_get = 1;
};

/// The start of every frame. A transport reads at most its `sender` and its `kind`.
struct Header {
  struct Handles {
    Handle send;
    Handle receive;
  };

  union {
    /// `eager` and `request_to_send` frames have an envelope, and all others have handles.
    Envelope envelope;
    Handles handles;
  };
  ProcessId sender;
  FrameKind kind : 4;
  /// The credits that the sender returns.
  std::uint32_t credits : 23;
  /// The sender wants its own credits back once 2 to this power are owed. It says so itself, since processes that
  /// started at different times have different allowances.
  std::uint32_t return_exponent : 5;
};

static_assert(sizeof(Header) == 32);

}  // namespace rondo::comm
