// The ways in which a job on one node ends badly. Each test also fails if a process is left behind.

#include "tests/launch/job_test.hpp"

namespace rondo::test {
namespace {

class OneNodeEndings : public JobTest {
 protected:
  void expect_rank_one_to_end_the_job(std::string_view command, int status, const std::string& cause) const {
    const Outcome job = run(fmt::format("rondo run -n 3 {}", command));
    EXPECT_EQ(job.status, status) << command;
    EXPECT_THAT(job.err, ContainsRegex(R"(rondo: rank 1 on .* \(pid [0-9]+\) )" + cause)) << command;
    EXPECT_EQ(count_of("rondo: ", job.err), 1) << job;
    EXPECT_LT(elapsed, promptly) << command;
  }
};

TEST_F(OneNodeEndings, KilledAtARandomMomentLeavesNoFileAndNoProcess) {
  if (!can_isolate()) GTEST_SKIP() << "this user cannot create namespaces";
  const Outcome outcome = run_isolated(R"sh(
    mount -t tmpfs none /dev/shm
    export TMPDIR=$PWD
    for round in $(seq 60); do
      rondo run -n 4 sh -c 'probe communicate; true' &
      launcher=$!
      # Most rounds strike during start-up.
      sleep $(printf '0.%03d' $((RANDOM % (round + 1) * 2)))
      kill -STOP $launcher
      agent=$(pgrep -P $launcher)
      ranks=${agent:+$(pgrep -P $agent)}
      case $((round % 3)) in
        0) kill -KILL $launcher ;;
        1) kill -KILL $agent $launcher ;;
        2) kill -KILL $agent $launcher $ranks ;;
      esac
      wait $launcher
      [ $? = 137 ] || echo "round $round was not killed"
    done
    find . /dev/shm -mindepth 1)sh");
  EXPECT_EQ(outcome.out, "") << outcome;
}

TEST_F(OneNodeEndings, KilledLauncherLeavesNoOrphanBehindAShellThatIgnoresSigterm) {
  run(R"sh(
    rondo run -n 3 sh -c 'trap "" TERM; setsid sleep 60 & probe hang; true' > out &
    await 3 hanging out
    kill -KILL $!)sh");
  EXPECT_EQ(count_of("hanging", read("out")), 3);
}

TEST_F(OneNodeEndings, TenThousandLinesStayWholeAndLastWordsAreKept) {
  const Outcome job = run("rondo run -n 4 probe chatter-then-abort");
  EXPECT_EQ(job.status, 134);
  EXPECT_THAT(job.err, StartsWith("rondo: rank 1 on "));

  std::vector<std::string> lines = lines_of(job.out);
  ASSERT_EQ(std::erase(lines, "last wor"), 1);
  std::array<int, 4> printed{};
  for (const std::string& line : lines) {
    const int rank = line.at(5) - '0';
    ASSERT_EQ(line, fmt::format("rank {} line {}", rank, printed.at(rank)++));
  }
  EXPECT_THAT(printed, Each(10'000));
}

TEST_F(OneNodeEndings, OutputIntoHeadEndsTheJobQuietly) {
  const Outcome job = run("rondo run -n 4 --timeout 60 yes | head -1; exit ${PIPESTATUS[0]}");
  EXPECT_EQ(job.status, 141);
  EXPECT_EQ(job.out, "y\n");
  EXPECT_EQ(job.err, "");
  EXPECT_LT(elapsed, promptly);
}

TEST_F(OneNodeEndings, RankThatExitsThreeIsNamed) {
  expect_rank_one_to_end_the_job("probe exit 1 3", 3, "exited with status 3");
}

TEST_F(OneNodeEndings, RankThatExitsZeroEarlyIsNamed) {
  expect_rank_one_to_end_the_job("probe exit 1 0", 1, "exited with status 0 without finalising");
}

TEST_F(OneNodeEndings, RankThatCrashesIsNamed) {
  expect_rank_one_to_end_the_job("probe crash 1", 139, "died of SIGSEGV");
}

TEST_F(OneNodeEndings, RankThatAbortsNeverLooksLikeSuccess) {
  expect_rank_one_to_end_the_job("probe abort 1 0", 1, "aborted with status 0 .*the mesh is tangled");
  expect_rank_one_to_end_the_job("probe abort 1 256", 1, "aborted with status 256");
  expect_rank_one_to_end_the_job("probe abort 1 75", 75, "aborted with status 75");
}

TEST_F(OneNodeEndings, RankThatExitsWithoutInitialisingIsNamedWhetherFirstOrLast) {
  for (const char* script :
       {"[ $RONDO_RANK = 1 ] && exit; sleep 0.3; probe", "[ $RONDO_RANK = 1 ] && exec sleep 0.3; probe"}) {
    expect_rank_one_to_end_the_job(fmt::format("sh -c '{}'", script), 1, "exited with status 0 without initialising");
  }
}

TEST_F(OneNodeEndings, LiveRankThatHasNotInitialisedIsNamedAndMayStillJoin) {
  const Outcome job = run(R"sh(
    rondo run -n 3 sh -c '[ $RONDO_RANK = 1 ] && until [ -e go ]; do sleep 0.1; done; probe' 2> err &
    await 1 rondo: err; touch go; wait $!)sh");
  EXPECT_EQ(job.status, 0);
  EXPECT_THAT(read("err"), ContainsRegex("^rondo: rank 1 on .* has not initialised Rondo after 10 s"));
}

TEST_F(OneNodeEndings, FailureEndsRanksThatIgnoreSigterm) {
  expect_rank_one_to_end_the_job(R"(--grace 60 sh -c 'trap "" TERM; probe exit 1 3')", 3, "exited with status 3");
}

}  // namespace
}  // namespace rondo::test
