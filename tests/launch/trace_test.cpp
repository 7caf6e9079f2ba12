#include <gmock/gmock.h>

#include <numeric>

#include "comm/trace/trace_buffer.hpp"
#include "launch/trace/clock_offset.hpp"

namespace rondo::test {
namespace {

using comm::Nanoseconds;

TEST(TraceOfALargeJob, KeepsItsTotalsAndItsHeaviestPeerWithinTheLimits) {
  const comm::TraceLimits limits(4800);
  std::vector<std::byte> memory(comm::TraceBuffer::bytes_for(limits));
  comm::TraceBuffer buffer(memory.data(), limits);
  Nanoseconds now = 1;
  buffer.open(now);
  for (int peer = 0; peer < 4800; ++peer) {
    ++buffer.totals_of(static_cast<comm::ProcessId>(peer)).messages_sent;
    comm::TraceSpan& wait = buffer.begin_wait(now += 1'000'000'000);
    wait.peer = peer;
    wait.end = now += peer == 3001 ? 1'000'000 : 1000;
  }
  buffer.close(now);
  comm::RankTrace trace = buffer.read();
  shrink_trace(trace, limits);

  ASSERT_EQ(trace.spans.size(), 109);
  EXPECT_EQ(trace.spans.front().peer, 0);
  EXPECT_EQ(trace.spans.back().peer, 4799);
  EXPECT_LE(trace.waited_by_bin.size(), 27);
  EXPECT_GE(trace.bin_width * std::ssize(trace.waited_by_bin), now);
  EXPECT_EQ(std::reduce(trace.waited_by_bin.begin(), trace.waited_by_bin.end()), 4799 * 1000 + 1'000'000);
  EXPECT_LE(trace.peers.size(), 54);
  EXPECT_THAT(trace.peers.front(), testing::FieldsAre(3001, 3001, 1, 0, 1'000'000));
  std::uint64_t messages = 0;
  for (const comm::PeerRange& range : trace.peers) messages += range.messages;
  EXPECT_EQ(messages, 4800);

  shrink_trace(trace, comm::TraceLimits(1 << 20));
  EXPECT_EQ(trace.spans.size(), 32);
  EXPECT_EQ(trace.gap_end, trace.spans.front().end);
}

TEST(TraceOfAnotherHost, FollowsTheDriftOfItsClock) {
  comm::RankTrace trace{.begin = 1000, .end = 101'000, .messages = {{.time = 51'000}}};
  launch::align_trace(trace, launch::ClockOffset::of_round_trip(990, 5000, 1010),
                      launch::ClockOffset::of_round_trip(100'970, 105'100, 101'030));
  EXPECT_EQ(trace.begin, 5000);
  EXPECT_EQ(trace.messages[0].time, 55'050);
  EXPECT_EQ(trace.end, 105'100);
  EXPECT_EQ(trace.clock_error, 30);
}

}  // namespace
}  // namespace rondo::test
