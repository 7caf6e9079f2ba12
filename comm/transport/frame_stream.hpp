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

/// Some bytes of a frame: those of its prefix, and those of its payload.
using FrameSlice = std::array<ConstBytes, 2>;

/// Turns frames into one peer's stream of bytes, and keeps its place in a frame that has found no room.
class FrameWriter {
 public:
  /// Gives the frame to `send` in slices of at most `longest` bytes, until it takes less than a whole one. `send`
  /// returns how many bytes it took. Tells whether the frame has left; if not, the next call must be for the same one.
  template <class Send>
  bool write(const Header& header, ConstBytes payload, std::size_t longest, const Send& send) {
    const FramePrefix prefix{header, payload.size()};
    while (sent_ < sizeof prefix + payload.size()) {
      const FrameSlice slice = next_slice({std::as_bytes(std::span(&prefix, 1)), payload}, longest);
      const std::size_t taken = send(slice);
      sent_ += taken;
      if (taken < slice[0].size() + slice[1].size()) return false;
    }
    sent_ = 0;
    return true;
  }

  bool is_between_frames() const { return sent_ == 0; }

 private:
  FrameSlice next_slice(FrameSlice frame, std::size_t longest) const {
    std::size_t offset = sent_;
    for (ConstBytes& part : frame) {
      const std::size_t skipped = std::min(offset, part.size());
      part = part.subspan(skipped, std::min(longest, part.size() - skipped));
      offset -= skipped;
      longest -= part.size();
    }
    return frame;
  }

  std::size_t sent_ = 0;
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
