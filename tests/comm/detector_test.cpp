// The proof of a deadlock, from reports that are late, stale or crossed by messages.

#include <gmock/gmock.h>

#include "comm/hangs/deadlock_detector.hpp"

namespace rondo::comm {
namespace {

UnblockCondition by(UnblockCondition::Needs needs, const std::vector<unsigned>& numbers) {
  UnblockCondition release{needs};
  for (const unsigned number : numbers) release.processes.push_back(ProcessId{number});
  return release;
}

class Detector : public testing::Test {
 protected:
  /// Process `number` waits for `other`, and answers the latest query.
  void waits(unsigned number, unsigned other, std::uint64_t epoch = 0, int balance = 0) {
    detector.add_report({ProcessId{number},
                         epoch,
                         {"receive", {by(UnblockCondition::Needs::all, {other})}},
                         query.number,
                         static_cast<std::uint32_t>(balance)});
  }

  void both_answer(std::uint64_t epoch = 0, int balance = 0) {
    waits(0, 1, epoch, balance);
    waits(1, 0);
  }

  WaitQuery query;
  std::string report;
  DeadlockDetector detector{
      {[this](const WaitQuery& latest) { query = latest; }, [this](const std::string& text) { report = text; }}};
};

TEST_F(Detector, ReportsAfterTwoQueriesThatAgree) {
  both_answer();
  detector.review();
  both_answer();
  EXPECT_EQ(report, "");
  both_answer();
  EXPECT_THAT(report, testing::HasSubstr("0 -> 1 -> 0"));
}

TEST_F(Detector, ReportsNothingWhileAFrameIsInFlightOrAnythingHasHappenedBetweenQueries) {
  both_answer();
  for (int round = 0; round < 5; ++round) {
    detector.review();
    both_answer(0, 1);
    both_answer(0, 1);
  }
  detector.review();
  for (int epoch = 0; epoch < 5; ++epoch) both_answer(epoch);
  EXPECT_EQ(report, "");
}

TEST_F(Detector, GoesOnWithoutAProcessThatDoesNotAnswer) {
  both_answer();
  waits(2, 0);
  detector.review();
  both_answer();
  for (int review = 0; review < 4; ++review) detector.review();
  EXPECT_THAT(query.suspects.expand(), testing::ElementsAre(ProcessId{0}, ProcessId{1}));
}

TEST_F(Detector, LearnsToWaitForAnswersThatAlwaysComeLate) {
  both_answer();
  for (int round = 0; round < 10; ++round) {
    for (int review = 0; review < 20; ++review) detector.review();
    both_answer();
  }
  EXPECT_THAT(report, testing::HasSubstr("0 -> 1 -> 0"));
}

TEST(WaitGraph, OneStuckProcessHoldsAWaitForAllAndOneRunningProcessFreesAWaitForAny) {
  const auto is_stuck = [](const std::vector<UnblockCondition>& unblock_conditions) {
    const WaitGraph graph{{{ProcessId{0}, {.wait_state = {"", unblock_conditions}}},
                           {ProcessId{1}, {.wait_state = {"", {by(UnblockCondition::Needs::all, {0})}}}}},
                          {ProcessId{3}}};
    return !graph.stuck_among({ProcessId{0}, ProcessId{1}}).empty();
  };
  EXPECT_TRUE(is_stuck({by(UnblockCondition::Needs::all, {1, 2})}));
  EXPECT_FALSE(is_stuck({by(UnblockCondition::Needs::any, {1, 2})}));
  EXPECT_TRUE(is_stuck({by(UnblockCondition::Needs::any, {1, 3})}));
  EXPECT_FALSE(is_stuck({by(UnblockCondition::Needs::all, {1}), by(UnblockCondition::Needs::all, {2})}));
  EXPECT_FALSE(is_stuck({by(UnblockCondition::Needs::all, {1}), UnblockCondition{}}));
}

}  // namespace
}  // namespace rondo::comm
