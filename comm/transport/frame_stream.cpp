#include "comm/transport/frame_stream.hpp"

#include <fmt/format.h>

#include <rondo/error.hpp>

namespace rondo::comm {

/// Throws unless the frame is from `sender` and its payload has a place.
static void check_frame(const FramePrefix& prefix, ProcessId sender, FrameSink& sink) {
  const Header& header = prefix.header;
  const std::size_t longest = header.kind == FrameKind::data ? sink.destination(header).size() : Transport::max_payload;
  if (header.sender == sender && header.kind < FrameKind::invitation && prefix.payload_bytes <= longest) return;
  throw Error(fmt::format("the connection from rank {} is corrupt: a frame of kind {} claims {} bytes from rank {}",
                          index_of(sender), static_cast<int>(header.kind), prefix.payload_bytes,
                          index_of(header.sender)));
}

Bytes FrameReader::wanted() const { return partial_ && !partial_->payload.empty() ? partial_->missing : Bytes{}; }

void FrameReader::feed(ConstBytes bytes, ProcessId sender, FrameSink& sink) {
  while (!bytes.empty() && !has_ended_) {
    if (!partial_ && bytes.size() >= sizeof(FramePrefix)) {
      const auto prefix = value_in<FramePrefix>(bytes);
      if (note_end(prefix)) return;
      check_frame(prefix, sender, sink);
      if (const ConstBytes rest = bytes.subspan(sizeof prefix); rest.size() >= prefix.payload_bytes) {
        sink.deliver(prefix.header, rest.first(prefix.payload_bytes));
        bytes = rest.subspan(prefix.payload_bytes);
        continue;
      }
    }
    bytes = resume(bytes, sender, sink);
  }
}

/// Adds to a frame that comes in parts, and returns the bytes that it did not need.
ConstBytes FrameReader::resume(ConstBytes bytes, ProcessId sender, FrameSink& sink) {
  if (!partial_) partial_ = std::make_unique<PartialFrame>();
  PartialFrame& frame = *partial_;
  const std::size_t taken = std::min(bytes.size(), frame.missing.size());
  move_bytes(bytes.first(taken), frame.missing.data());
  frame.missing = frame.missing.subspan(taken);

  if (frame.missing.empty() && frame.payload.empty()) {
    if (note_end(frame.prefix)) return {};
    check_frame(frame.prefix, sender, sink);
    const auto& [header, length] = frame.prefix;
    if (header.kind != FrameKind::data) frame.storage = std::make_unique_for_overwrite<std::byte[]>(length);
    frame.payload = {frame.storage ? frame.storage.get() : sink.destination(header).data(), length};
    frame.missing = frame.payload;
  }
  if (frame.missing.empty()) {
    const std::unique_ptr<PartialFrame> finished = std::move(partial_);
    sink.deliver(finished->prefix.header, finished->payload);
  }
  return bytes.subspan(taken);
}

}  // namespace rondo::comm
