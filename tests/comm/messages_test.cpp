#include <complex>

#include "tests/comm/conformance.hpp"

namespace rondo::test {
namespace {

using Messages = Conformance;
using testing::AllOf;
using testing::HasSubstr;

/// More elements than travel eagerly or fit in an inbox.
constexpr std::size_t long_count = 100'000;

TEST_P(Messages, ArriveWholeAtEveryLength) {
  run(2, [](const Communicator& world) {
    for (const std::size_t edge : {1, 24, 256, 16 << 10, 32 << 10, 64 << 10, 1 << 20}) {
      for (const std::size_t bytes : {edge - 1, edge, edge + 1}) {
        std::vector<std::uint8_t> sent(bytes);
        for (std::size_t i = 0; i < bytes; ++i) sent[i] = (i + bytes) % 251;
        if (world.rank() == 0) {
          world.send(sent, 1);
          world.start_send(sent, 1).wait();
          world.send_synchronous(sent, 1);
        } else {
          for (int i = 0; i < 3; ++i) ASSERT_EQ(world.receive_vector<std::uint8_t>(0), sent);
        }
      }
    }
  });
}

TEST_P(Messages, ShortOneLeavesTheRestOfTheBufferAlone) {
  run(2, [](const Communicator& world) {
    if (world.rank() == 1) return world.send(std::array{1.5, 2.5}, 0, 7);
    std::array buffer{9.0, 9.0, 9.0};
    const Status status = world.receive(buffer);
    EXPECT_EQ(status.source, 1);
    EXPECT_EQ(status.tag, 7);
    EXPECT_EQ(status.count<double>(), 2);
    EXPECT_THAT(buffer, testing::ElementsAre(1.5, 2.5, 9.0));
  });
}

TEST_P(Messages, KeepTheirOrderWhateverTheirLength) {
  run(4, [](const Communicator& world) {
    constexpr int messages = 300;
    const auto nth = [](int from, int n) { return pattern(n % 50 == 7 ? long_count : n * 37 % 900, from, n); };
    if (world.rank() == 0) {
      std::vector<int> next(world.size());
      for (int i = 0; i < messages * (world.size() - 1); ++i) {
        const int from = world.probe().source;
        ASSERT_EQ(world.receive_vector<std::int64_t>(from), nth(from, next[from]++));
      }
      return;
    }
    std::vector<std::vector<std::int64_t>> data(messages);
    std::vector<Request> sends(messages);
    for (int n = 0; n < messages; ++n) sends[n] = world.start_send(data[n] = nth(world.rank(), n), 0, n % 3);
    wait_all(sends);
  });
}

TEST_P(Messages, AreSelectedByTagAndSource) {
  run(3, [](const Communicator& world) {
    if (world.rank() != 0) {
      const std::array values{10 * world.rank() + 1, 10 * world.rank() + 2};
      std::array sends{world.start_send(values[0], 0, 1), world.start_send(values[1], 0, 2)};
      return wait_all(sends);
    }
    const auto take = [&](int from, int tag) { return world.receive_vector<int>(from, tag).at(0); };
    EXPECT_EQ(take(2, 2), 22);
    EXPECT_EQ(take(1, any_tag), 11);
    EXPECT_EQ(take(any_source, 2), 12);
    EXPECT_EQ(take(any_source, any_tag), 21);
  });
}

TEST_P(Messages, GoToTheOldestReceiveThatSuits) {
  run(2, [](const Communicator& world) {
    std::array<int, 4> got{};
    std::vector<Request> receives;
    for (int i = 0; world.rank() == 0 && i < 4; ++i) {
      receives.push_back(world.start_receive(got[i], i % 2 == 0 ? any_source : 1));
    }
    world.barrier();
    for (int value = 1; world.rank() == 1 && value <= 4; ++value) world.send(value, 0);
    wait_all(receives);
    if (world.rank() == 0) {
      EXPECT_THAT(got, testing::ElementsAre(1, 2, 3, 4));
    }
  });
}

TEST_P(Messages, GoRoundARingEvenOfOneRank) {
  run_at_several_sizes([](const Communicator& world) {
    const int left = (world.rank() + world.size() - 1) % world.size();
    for (const std::size_t count : {std::size_t{1}, long_count}) {
      const auto sent = pattern(count, world.rank());
      Request send = world.start_send(sent, (world.rank() + 1) % world.size());
      EXPECT_EQ(world.receive_vector<std::int64_t>(left), pattern(count, left));
      send.wait();
    }
  });
}

TEST_P(Messages, SynchronousSendWaitsForTheReceive) {
  run(2, [](const Communicator& world) {
    int value = 5;
    Request send = world.rank() == 0 ? world.start_send_synchronous(value, 1) : Request();
    if (world.rank() == 1) world.probe(0);
    world.barrier();
    EXPECT_EQ(send.test(), world.rank() == 1);
    world.barrier();
    if (world.rank() == 1) world.receive(value, 0);
    while (!send.test()) {
    }
  });
}

TEST_P(Messages, ProbeLeavesTheMessageInPlace) {
  run(2, [](const Communicator& world) {
    EXPECT_FALSE(world.try_probe());
    world.barrier();
    if (world.rank() == 1) return world.send(pattern(long_count, 1), 0, 3);
    while (!world.try_probe(1)) {
    }
    EXPECT_FALSE(world.try_probe(1, 4));
    EXPECT_EQ(world.probe(any_source, 3).count<std::int64_t>(), long_count);
    EXPECT_EQ(world.receive_vector<std::int64_t>(), pattern(long_count, 1));
    EXPECT_FALSE(world.try_probe());
  });
}

TEST_P(Messages, PassByAReceiveThatWasCancelledOrDropped) {
  run(2, [](const Communicator& world) {
    std::array<int, 3> got{};
    Request cancelled = world.start_receive(got[0]);
    EXPECT_TRUE(cancelled.cancel());
    EXPECT_FALSE(cancelled.pending());
    {
      const Request dropped = world.start_receive(got[1]);
    }
    Request kept = world.start_receive(got[2]);
    world.send_synchronous(std::array{8}, 1 - world.rank());
    world.barrier();
    EXPECT_FALSE(kept.cancel());
    kept.wait();
    EXPECT_THAT(got, testing::ElementsAre(0, 0, 8));
  });
}

TEST_P(Messages, WaitAnyFindsTheRequestThatCompleted) {
  run(2, [](const Communicator& world) {
    std::array<int, 3> got{};
    std::vector<Request> receives;
    for (int tag = 0; world.rank() == 0 && tag < 3; ++tag) receives.push_back(world.start_receive(got[tag], 1, tag));
    for (const int tag : {2, 0, 1}) {
      if (world.rank() == 1) {
        world.send(tag, 0, tag);
      } else {
        ASSERT_EQ(wait_any(receives), tag);
        EXPECT_EQ(receives[tag].wait().tag, tag);
      }
      world.barrier();
    }
    EXPECT_EQ(wait_any(receives), receives.size());
  });
}

TEST_P(Messages, TooLongForTheReceiveAreAMismatchAndWriteNothing) {
  run(2, [](const Communicator& world) {
    for (const std::size_t count : {std::size_t{3}, long_count}) {
      if (world.rank() == 1) {
        world.send(pattern(count, 1), 0);
        continue;
      }
      std::array<std::int64_t, 2> buffer{};
      EXPECT_THAT(error_of([&] { world.receive(buffer); }),
                  AllOf(HasSubstr("mismatch"), HasSubstr("messages_test.cpp:"), HasSubstr("of 16 bytes"),
                        HasSubstr("of " + std::to_string(8 * count) + " bytes")));
      EXPECT_THAT(buffer, testing::Each(0));
    }
  });
}

TEST_P(Messages, OfAnotherTypeAreAMismatchUnlessOneSideIsPacked) {
  run(2, [](const Communicator& world) {
    if (world.rank() == 1) {
      world.send(std::array{1.0, 2.0}, 0);
      return world.send(std::array{3.0, 4.0}, 0);
    }
    std::array<std::int64_t, 2> integers{};
    EXPECT_THAT(error_of([&] { world.receive(integers); }),
                AllOf(HasSubstr("mismatch"), HasSubstr("int64"), HasSubstr("double")));
    std::complex<double> packed;
    world.receive(packed);
    EXPECT_EQ(packed, std::complex(3.0, 4.0));
  });
}

TEST_P(Messages, NeedARankAndATagThatExist) {
  run(2, [](const Communicator& world) {
    int value = 0;
    EXPECT_THAT(error_of([&] { world.send(value, 2); }), AllOf(HasSubstr("is rank 2"), HasSubstr("0 to 1")));
    EXPECT_THAT(error_of([&] { world.send(value, any_source); }), HasSubstr("is rank -1"));
    EXPECT_THAT(error_of([&] { world.receive(value, -2); }), HasSubstr("is rank -2"));
    EXPECT_THAT(error_of([&] { world.send(value, 0, any_tag); }), HasSubstr("negative"));
  });
}

INSTANTIATE_TEST_SUITE_P(On, Messages, all_beds, bed_name);

TEST(Request, AbandonedByAnExceptionStopsTheRankInsteadOfHanging) {
  const auto body = [](const Communicator& world) {
    error_of([&] {
      const std::array value{1};
      const Request never_matched = world.start_send_synchronous(value, 0);
      throw Error("unrelated");
    });
  };
  EXPECT_THAT(error_of([&] { run_as_fibres({1}, {}, body); }), HasSubstr("transfers unfinished"));
}

}  // namespace
}  // namespace rondo::test
