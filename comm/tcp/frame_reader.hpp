#pragma once

#include <memory>
#include <vector>

#include "comm/transport.hpp"

namespace rondo::comm {

/// What comes before each payload in a stream.
struct Preamble {
  Header header;
  std::uint64_t payload_bytes;
};

/// Cuts one peer's stream of bytes into frames. Between frames it holds no memory.
class FrameReader {
 public:
  /// Where the next bytes of the stream should be put: the rest of a long payload, or else nowhere in particular.
  Bytes wanted() const;

  /// Takes the next bytes, which may already lie at `wanted`, and delivers the frames that they complete.
  void feed(ConstBytes bytes, ProcessId sender, FrameSink& sink);

 private:
  struct Unfinished {
    Preamble preamble{};
    /// Empty until the preamble is whole.
    Bytes payload;
    /// The part of the preamble, or later of the payload, that is still to come.
    Bytes missing = std::as_writable_bytes(std::span(&preamble, 1));
    std::vector<std::byte> storage;
  };

  ConstBytes resume(ConstBytes bytes, ProcessId sender, FrameSink& sink);

  std::unique_ptr<Unfinished> unfinished_;
};

}  // namespace rondo::comm
