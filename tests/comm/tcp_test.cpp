#include <bit>
#include <thread>

#include "comm/transport/frame_stream.hpp"
#include "tests/comm/conformance.hpp"
#include "tests/support/all_pairs.hpp"
#include "tests/support/sockets.hpp"

namespace rondo::test {
namespace {

TEST(Tcp, PairsThatDialEachOtherAtOnceEndWithOneConnection) {
  for (int round = 0; round < 10; ++round) {
    run_as_processes({8}, network_only, [](const Communicator& world) {
      greet_every_rank(world);
      world.barrier();
      // An attempt that was declined may still be on its way out.
      while (count_connections() > world.size() - 1) std::this_thread::yield();
      EXPECT_EQ(count_connections(), world.size() - 1);
      world.barrier();
    });
  }
}

TEST(Tcp, RanksOfOneNodeNeedNoConnection) {
  run_as_processes({6, 2}, {}, [](const Communicator& world) {
    EXPECT_EQ(world.nodes(), (std::vector{0, 1, 0, 1, 0, 1}));
    greet_every_rank(world);
    while (count_connections() > 3) std::this_thread::yield();
    EXPECT_EQ(count_connections(), 3);
    world.barrier();
  });
}

TEST(Tcp, MakingCommunicatorsConnectsEachRankToLogarithmicallyFew) {
  run_as_processes({61}, network_only, [](const Communicator& world) {
    const Communicator copy = world.dup();
    const Communicator half = world.split(world.rank() % 2);
    world.barrier();
    EXPECT_THAT(count_connections(), testing::AllOf(testing::Gt(0), testing::Le(3 * std::bit_width(61U))));
    world.barrier();
  });
}

/// Keeps the payloads that it is given. Those of `data` frames belong in `place`.
struct Recorder final : comm::FrameSink {
  void deliver(const comm::Header& /*header*/, comm::ConstBytes payload) override {
    payloads.emplace_back(payload.begin(), payload.end());
  }
  comm::Bytes destination(const comm::Header& /*header*/) override { return place; }
  void complete(comm::Handle /*handle*/, std::size_t /*bytes_moved*/) override {}

  std::vector<std::vector<std::byte>> payloads;
  std::vector<std::byte> place = std::vector<std::byte>(100);
};

std::vector<std::byte> frame_of(comm::FrameKind kind, comm::ConstBytes payload) {
  const comm::FramePrefix prefix{{{}, comm::ProcessId{3}, kind, 0, 0}, payload.size()};
  const comm::ConstBytes start = std::as_bytes(std::span(&prefix, 1));
  std::vector bytes(start.begin(), start.end());
  std::ranges::copy(payload, std::back_inserter(bytes));
  return bytes;
}

TEST(FrameReader, FindsTheSameFramesHoweverTheStreamIsCut) {
  std::vector<std::vector<std::byte>> payloads;
  std::vector<std::byte> stream;
  for (const std::size_t length : {0, 1, 100, 0, 0, 57, 3}) {
    std::vector<std::byte>& payload = payloads.emplace_back(length);
    std::ranges::generate(payload, [n = length]() mutable { return static_cast<std::byte>(++n); });
    std::ranges::copy(frame_of(length > 50 ? comm::FrameKind::data : comm::FrameKind::eager, payload),
                      std::back_inserter(stream));
  }
  for (std::size_t piece = 1; piece <= stream.size(); ++piece) {
    comm::FrameReader reader;
    Recorder recorder;
    for (std::size_t at = 0; at < stream.size(); at += piece) {
      reader.feed(std::span(stream).subspan(at, std::min(piece, stream.size() - at)), comm::ProcessId{3}, recorder);
    }
    ASSERT_EQ(recorder.payloads, payloads) << "in pieces of " << piece;
  }
}

TEST(FrameReader, RefusesAFrameThatIsTooLongOrFromAnotherSender) {
  Recorder recorder;
  const auto feed = [&](comm::FrameKind kind, std::size_t length, unsigned sender) {
    return error_of([&] {
      comm::FrameReader().feed(frame_of(kind, std::vector<std::byte>(length)), comm::ProcessId{sender}, recorder);
    });
  };
  EXPECT_THAT(feed(comm::FrameKind::data, 101, 3), testing::HasSubstr("corrupt"));
  EXPECT_THAT(feed(comm::FrameKind::eager, comm::Transport::max_payload + 1, 3), testing::HasSubstr("corrupt"));
  EXPECT_THAT(feed(comm::FrameKind::eager, 1, 4), testing::HasSubstr("corrupt"));
  EXPECT_TRUE(recorder.payloads.empty());
}

}  // namespace
}  // namespace rondo::test
