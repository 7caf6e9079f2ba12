#include "comm/transport/frame_stream.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <rondo/error.hpp>

namespace rondo::comm {

void check_frame(const Preamble& preamble, ProcessId sender, FrameSink& sink) {
  const Header& header = preamble.header;
  const std::size_t longest = header.kind == FrameKind::data ? sink.destination(header).size() : Transport::max_payload;
  if (header.sender == sender && header.kind <= FrameKind::credit && preamble.payload_bytes <= longest) return;
  throw Error(fmt::format("the connection from rank {} is corrupt: a frame of kind {} claims {} bytes from rank {}",
                          index_of(sender), static_cast<int>(header.kind), preamble.payload_bytes,
                          index_of(header.sender)));
}

Bytes FrameReader::wanted() const {
  return unfinished_ && !unfinished_->payload.empty() ? unfinished_->missing : Bytes{};
}

void FrameReader::feed(ConstBytes bytes, ProcessId sender, FrameSink& sink) {
  while (!bytes.empty()) {
    if (!unfinished_ && bytes.size() >= sizeof(Preamble)) {
      Preamble preamble{};
      std::memcpy(&preamble, bytes.data(), sizeof preamble);
      check_frame(preamble, sender, sink);
      if (const ConstBytes rest = bytes.subspan(sizeof preamble); rest.size() >= preamble.payload_bytes) {
        sink.deliver(preamble.header, rest.first(preamble.payload_bytes));
        bytes = rest.subspan(preamble.payload_bytes);
        continue;
      }
    }
    bytes = resume(bytes, sender, sink);
  }
}

/// Adds to a frame that comes in parts, and returns the bytes that it did not need.
ConstBytes FrameReader::resume(ConstBytes bytes, ProcessId sender, FrameSink& sink) {
  if (!unfinished_) unfinished_ = std::make_unique<Unfinished>();
  Unfinished& frame = *unfinished_;
  const std::size_t taken = std::min(bytes.size(), frame.missing.size());
  move_bytes(bytes.first(taken), frame.missing.data());
  frame.missing = frame.missing.subspan(taken);

  if (frame.missing.empty() && frame.payload.empty()) {
    check_frame(frame.preamble, sender, sink);
    const auto& [header, length] = frame.preamble;
    if (header.kind != FrameKind::data) frame.storage = std::make_unique_for_overwrite<std::byte[]>(length);
    frame.payload = {frame.storage ? frame.storage.get() : sink.destination(header).data(), length};
    frame.missing = frame.payload;
  }
  if (frame.missing.empty()) {
    const std::unique_ptr<Unfinished> finished = std::move(unfinished_);
    sink.deliver(finished->preamble.header, finished->payload);
  }
  return bytes.subspan(taken);
}

}  // namespace rondo::comm
