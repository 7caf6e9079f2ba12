#include "tests/support/bed_test.hpp"

namespace rondo::test {
namespace {

class Deadlock : public JobTest {
 protected:
  std::string report_of(std::string_view arguments) const {
    const Outcome job = run(fmt::format("rondo run --timeout 20 {}", arguments));
    EXPECT_EQ(job.status, 1) << arguments << '\n' << job;
    return job.err;
  }
};

TEST_F(Deadlock, OfTwoRanksIsFoundWhileOthersComputeInEveryWaitingMode) {
  const std::string line =
      lines_of(run("grep -n 'the line of the cycle' $SOURCE/tests/scenarios/hang_probe.cpp | cut -d: -f1").out).at(0);
  for (const std::string_view options : {"", "--wait spin", "--wait yield", "--wait sleep", "--transport tcp"}) {
    EXPECT_THAT(lines_of(report_of(fmt::format("-n 4 {} hang_probe wrong_tag", options))),
                ElementsAre("rondo: deadlock: ranks wait in the cycle 0 -> 1 -> 0",
                            MatchesRegex("  rank 0: receive from rank 1 with tag 5 at .*hang_probe.cpp:" + line),
                            MatchesRegex("  rank 1: receive from rank 0 with tag 5 at .*hang_probe.cpp:" + line),
                            "    near miss: it holds a message of 4 bytes from rank 0 with tag 7"));
  }
}

TEST_F(Deadlock, OfLongSendsRoundARing) {
  EXPECT_THAT(report_of("-n 3 hang_probe ring_of_sends"),
              AllOf(HasSubstr("0 -> 1 -> 2 -> 0"), HasSubstr("rank 2: send of 400000 bytes to rank 0 with tag 0")));
  EXPECT_THAT(report_of("-n 40 hang_probe ring_of_sends"),
              AllOf(HasSubstr("22 -> ... -> 0"), HasSubstr("and 16 more ranks")));
}

TEST_F(Deadlock, BetweenACollectiveAndAReceiveFoldsRanksThatAreAlike) {
  for (const std::string_view transport : {"shm", "tcp"}) {
    EXPECT_THAT(report_of(fmt::format("-n 5 --transport {} hang_probe barrier_against_receive", transport)),
                AllOf(HasSubstr("ranks 0,2-4: barrier at "), HasSubstr("rank 1: receive from rank 0 with any tag")));
  }
}

TEST_F(Deadlock, OfWildcardsAlsoInALoneProgram) {
  EXPECT_THAT(
      report_of("-n 3 hang_probe wildcards"),
      AllOf(
          HasSubstr("rank 0: probe from any rank"),
          HasSubstr("ranks 1-2: wait for any of [receive from any rank with tag 1] [receive from rank 0 with tag 2]")));
  EXPECT_THAT(run("hang_probe wildcards").err, HasSubstr("deadlock: ranks wait in the cycle 0 -> 0"));
}

TEST_F(Deadlock, OfRanksThatOnlyReceiveInDifferentCollectivesIsAMismatch) {
  EXPECT_THAT(
      report_of("-n 2 --transport tcp hang_probe two_roots"),
      ContainsRegex("collective mismatch: rank 0 called broadcast .*root 1., but rank 1 called broadcast .*root 0"));
}

TEST_F(Deadlock, OnARankThatHasFinished) {
  EXPECT_THAT(report_of("-n 1 hang_probe child_that_left"),
              HasSubstr("deadlock: the waits 0 -> 1 lead to a rank that has finished"));
}

TEST_F(Deadlock, IsNotASlowRankOrOneThatPolls) {
  const Outcome jobs = run(R"(
    for job in '-n 5 hang_probe slow' '-n 5 --transport tcp hang_probe slow' '-n 2 hang_probe polling'; do
      rondo run $job && echo passed &
    done; wait)");
  EXPECT_EQ(count_of("passed", jobs.out), 3) << jobs;
}

TEST_F(Deadlock, IsNotAStoppedRankWithAMessageOnItsWay) {
  const Outcome job = run(R"(
    rondo run -n 2 hang_probe question > pid &
    await 1 . pid
    sleep 1; kill -STOP $(< pid); touch stopped; sleep 3; kill -CONT $(< pid)
    wait $!)");
  EXPECT_EQ(job.status, 0) << job;
}

using DeadlockOnNodes = BedTest;

TEST_F(DeadlockOnNodes, IsFoundAcrossThem) {
  EXPECT_THAT(run_in_bed(3, "rondo run --timeout 20 --host h1,h2,h3:2 hang_probe ring_of_sends").err,
              HasSubstr("deadlock: ranks wait in the cycle 0 -> 1 -> 2 -> 3 -> 0"));
}

using UnfinishedTransfers = JobTest;

TEST_F(UnfinishedTransfers, AreListedAtTheEnd) {
  for (const std::string_view transport : {"shm", "tcp"}) {
    const Outcome job = run(fmt::format("rondo run -n 4 --transport {} hang_probe untidy", transport));
    EXPECT_EQ(job.status, 0) << job;
    EXPECT_THAT(job.err, AllOf(HasSubstr("rank 0 never received:\n  a message of 4 bytes from rank 3 with tag 9\n"),
                               HasSubstr("rank 1 never completed:\n  receive from rank 2 with tag 4 at ")));
  }
}

}  // namespace
}  // namespace rondo::test
