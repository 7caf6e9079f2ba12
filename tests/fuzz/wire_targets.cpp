#include "comm/transport/frame_stream.hpp"
#include "launch/protocol/messages.hpp"
#include "launch/protocol/wire.hpp"
#include "launch/status/status_client.hpp"
#include "tests/fuzz/targets.hpp"

namespace rondo::fuzz {
namespace {

class Transcript final : public comm::FrameSink {
 public:
  void deliver(const comm::Header& header, comm::ConstBytes payload) override {
    bytes.append(reinterpret_cast<const char*>(&header), sizeof header);
    bytes.append(reinterpret_cast<const char*>(payload.data()), payload.size());
  }
  comm::Bytes destination(const comm::Header& /*header*/) override { return receive_buffer_; }
  void complete(comm::Handle /*handle*/, std::size_t /*bytes_moved*/) override {}

  std::string bytes;

 private:
  std::vector<std::byte> receive_buffer_ = std::vector<std::byte>(100);
};

std::string frames_in(std::string_view stream, std::size_t piece_bytes) {
  Transcript transcript;
  comm::FrameReader reader;
  const bool accepted = accepts<Error>([&] {
    for (std::size_t at = 0; at < stream.size(); at += piece_bytes) {
      const std::string_view piece = stream.substr(at, piece_bytes);
      reader.feed(std::as_bytes(std::span(piece)), comm::ProcessId{0}, transcript);
    }
  });
  return transcript.bytes + (accepted ? "" : "refused");
}

template <class Variant>
void decode(std::string_view stream) {
  launch::wire::Decoder<Variant> decoder;
  decoder.feed(stream);
  for (std::optional<Variant> message; accepts<Error>([&] { message = decoder.next(); }) && message;) {
    require(launch::wire::encode(*message).size() <= stream.size(), "a message is no longer than its frame");
  }
}

}  // namespace

void frames(std::string_view input) {
  const std::string whole = frames_in(input, input.size());
  for (const std::size_t piece_bytes : {1, 7, 41})
    require(frames_in(input, piece_bytes) == whole, "frames do not depend on how the stream is cut");
}

void control_messages(std::string_view input) {
  decode<launch::FromRank>(input);
  decode<launch::ToRank>(input);
  decode<launch::FromAgent>(input);
  decode<launch::ToAgent>(input);
  decode<launch::StatusReply>(input);
}

}  // namespace rondo::fuzz
