#pragma once

#include <algorithm>
#include <array>
#include <memory>

#include "comm/transport/transport.hpp"

namespace rondo::comm {

/// What comes before each payload in a stream.
struct FramePrefix {
  Header header;
  std::uint64_t payload_bytes;
};

/// This prefix has no frame. It says that the stream ends here by its sender's will.
inline constexpr FramePrefix end_of_stream{{}, ~std::uint64_t{0}};

/// A frame as the stream has it. Both parts are borrowed.
class FrameBytes {
 public:
  FrameBytes(const FramePrefix& prefix, ConstBytes payload) : parts_{std::as_bytes(std::span(&prefix, 1)), payload} {}

  std::size_t size() const { return parts_[0].size() + parts_[1].size(); }

  std::array<ConstBytes, 2> slice(std::size_t offset, std::size_t longest) const {
    std::array<ConstBytes, 2> slices = parts_;
    for (ConstBytes& part : slices) {
      const std::size_t skipped = std::min(offset, part.size());
      part = part.subspan(skipped, std::min(longest, part.size() - skipped));
      offset -= skipped;
      longest -= part.size();
    }
    return slices;
  }

 private:
  std::array<ConstBytes, 2> parts_;
};

/// Cuts one peer's stream of bytes into frames. Between frames it holds no memory.
class FrameReader {
 public:
  /// Returns where the rest of a long payload belongs, or nothing if the next bytes may be read to any place.
  Bytes wanted() const;

  /// Takes the next bytes, which may already lie at `wanted`, and delivers the frames that they complete.
  void feed(ConstBytes bytes, ProcessId sender, FrameSink& sink);

  /// Tells whether `end_of_stream` has come.
  bool has_ended() const { return has_ended_; }

 private:
  struct PartialFrame {
    FramePrefix prefix{};
    /// It is empty until the prefix is whole.
    Bytes payload;
    /// The part of the prefix, or later of the payload, that is still to come.
    Bytes missing = std::as_writable_bytes(std::span(&prefix, 1));
    std::unique_ptr<std::byte[]> storage;
  };

  ConstBytes resume(ConstBytes bytes, ProcessId sender, FrameSink& sink);

  bool note_end(const FramePrefix& prefix) { return has_ended_ = prefix.payload_bytes == end_of_stream.payload_bytes; }

  std::unique_ptr<PartialFrame> partial_;
  bool has_ended_ = false;
};

}  // namespace rondo::comm
