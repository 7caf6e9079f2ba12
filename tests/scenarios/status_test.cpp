#include "tests/support/bed_test.hpp"

namespace rondo::test {
namespace {

/// `straggle RANKS [OPTION...]` starts $job, and returns once all its ranks but the first are seen to wait.
constexpr std::string_view straggle = R"sh(
  straggle() {
    rondo run -n "$@" hang_probe straggler &
    job=$!
    until (( $(rondo status --json $job 2> /dev/null | grep -c '"waiting"') == $1 - 1 || SECONDS > 60 )); do sleep 0.1; done
  }
  trap 'touch go; wait' EXIT
)sh";

/// A bed is a network namespace, so no job of another test can be seen from it.
class Status : public BedTest {
 protected:
  Outcome in_bed(std::string_view script, int hosts = 0) const {
    return run_in_bed(hosts, fmt::format("{}{}", straggle, script));
  }
};

TEST_F(Status, FoldsRanksThatAreAlikeAndNamesTheOneThatHoldsThemUp) {
  for (const std::string_view mode : {"adaptive", "spin"}) {
    // Whether the first barrier took long enough to be mentioned is chance.
    const Outcome outcome = in_bed(fmt::format(
        "rm -f go; straggle 5 --wait {}; rondo status | grep -v 'time spent waiting'; touch go; wait $job", mode));
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_THAT(lines_of(outcome.out),
                ElementsAre(MatchesRegex("job [0-9]+ has run for .* s, with 5 ranks on 1 node: .*hang_probe straggler"),
                            MatchesRegex(R"(  rank 0 on ctl \(pid [0-9]+\): running in step 211, during "deposit")"),
                            MatchesRegex(R"(  rank 1 on ctl .*: waiting in step 212, during "solve": )"
                                         "receive from rank 0 with tag 3 at .*hang_probe.cpp:[0-9]+"),
                            MatchesRegex(R"(  ranks 2-4 on ctl: waiting in step 212, during "solve": barrier at .*)"),
                            MatchesRegex("  holding the others up: rank 0 on ctl .*"),
                            MatchesRegex("  memory: [0-9.]+ MiB in all; the most is [0-9.]+ MiB, on rank [0-4]"),
                            "  transports: shm for 10 pairs"));
  }
}

TEST_F(Status, GathersNodesAndTheirTransportsAndFoldsStacks) {
  const Outcome outcome = in_bed("straggle 4 --host h1:2,h2:2 --preconnect ring; rondo status $job --stacks", 2);
  EXPECT_THAT(outcome.out,
              AllOf(HasSubstr("4 ranks on 2 nodes"), HasSubstr("  ranks 2-3 on h2: waiting"),
                    HasSubstr("  transports: shm for 2 pairs, tcp for 4 pairs\n"),
                    ContainsRegex("\n    ranks 0-3:\n      main \\(tests/scenarios/hang_probe.cpp:[0-9]+\\)\n"),
                    ContainsRegex("rank 0:\n +straggler \\([^\n]*\n +deposit_slowly \\("),
                    ContainsRegex("ranks 2-3:\n +(straggler \\([^\n]*\n +)?rondo::Communicator::barrier ")))
      << outcome;
}

TEST_F(Status, SeesAStoppedRankAndLeavesItStopped) {
  const Outcome outcome = in_bed(R"sh(
    straggle 3
    rank=$(rondo status --json | jq '.jobs[0].ranks[1].pid')
    kill -STOP $rank
    rondo status --stacks > /dev/null; rondo status
    kill -CONT $rank)sh");
  EXPECT_THAT(outcome.out, AllOf(ContainsRegex("rank 1 on ctl [^\n]*: stopped by a signal in step 212"),
                                 HasSubstr("holding the others up: ranks 0-1 on ctl")));
}

TEST_F(Status, CountsARegionForItsOwnerAlone) {
  const Outcome outcome = in_bed(R"sh(
    rondo run -n 2 --grace 0.1 probe outlive-script > log & await 2 whole log
    rondo status --json | jq '.jobs[0].ranks[].resident_bytes / (128 * 1048576) | floor'
    kill $!)sh");
  EXPECT_EQ(outcome.out, "1\n1\n") << outcome;
}

TEST_F(Status, GoesOnWithoutAnAgentThatDoesNotAnswer) {
  const Outcome outcome = in_bed(R"sh(
    straggle 3 --host h1:2,h2
    agent=$(ps -o ppid= $(rondo status --json | jq '.jobs[0].ranks[2].pid'))
    kill -STOP $agent; rondo status; kill -CONT $agent)sh",
                                 2);
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("rank 2 on h2: unknown, since the agent does not answer"),
                                 ContainsRegex("rank 1 on h1 [^\n]*: waiting")));
}

TEST_F(Status, ListsSeveralJobsAndKeepsTheirWordsAsText) {
  const Outcome outcome = in_bed(R"sh(
    rondo status
    straggle 2
    rondo run -n 1 sh -c 'echo > up; until [ -e go ]; do sleep 0.1; done' $'a\n\e[2J"\xff' &
    await 1 '' up
    rondo status
    rondo status --json | jq -c '[.jobs[].ranks[] | [.state, .step, .holds_up_others]]'
    rondo status --stacks; echo $?
    rondo status 1; echo $?)sh");
  EXPECT_THAT(
      lines_of(outcome.out),
      ElementsAre("You have no job whose launcher runs on ctl.", MatchesRegex(" +job +ranks +nodes +time +command"),
                  MatchesRegex(" +[0-9]+ +2 +1 .*hang_probe straggler"), HasSubstr("done a??[2J\""),
                  R"([["running",211,true],["waiting",212,false],["uninitialised",null,false]])", "2", "1"));
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("name one for --stacks"), HasSubstr("you have no job 1 on ctl")));
}

TEST_F(Status, SaysThatASuspendedLauncherDoesNotAnswer) {
  const Outcome outcome =
      in_bed("straggle 2; kill -STOP $job; rondo status; echo $?; kill -CONT $job; touch go; wait $job");
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(outcome.out, "1\n");
  EXPECT_THAT(outcome.err, HasSubstr("does not answer; its launcher may be suspended"));
}

TEST_F(Status, AnswersOnlyTheOwner) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can act as a second user";
  // The name of the socket has the owner's id in it, so the other user's `rondo status` would never call.
  const Outcome outcome = in_bed(R"sh(
    straggle 2
    socket=$(grep -o 'rondo/job/[^@]*' /proc/net/unix)
    for user in 0 65534; do
      printf p | setpriv --reuid $user socat -t 30 - "ABSTRACT-CONNECT:$socket,unix-tightsocklen=0" | grep -ac straggler
    done)sh");
  EXPECT_EQ(outcome.out, "1\n0\n") << outcome;
}

TEST_F(Status, IsShownWithStacksWhenTheJobTimesOut) {
  const Outcome job = run("rondo run -n 3 --timeout 5 hang_probe straggler");
  EXPECT_EQ(job.status, 124);
  EXPECT_THAT(job.err, AllOf(StartsWith("rondo: job "), HasSubstr("holding the others up: rank 0 "),
                             HasSubstr("stacks, outermost call first:"),
                             testing::EndsWith("\nrondo: the job was stopped at its timeout of 5 s\n")));
}

}  // namespace
}  // namespace rondo::test
