#include "tests/launch/job_test.hpp"

namespace rondo::test {
namespace {

using Spawn = JobTest;

TEST_F(Spawn, ParentsAndChildrenTalkAndMergeInEitherOrder) {
  for (const std::string_view transport : {"shm", "tcp"}) {
    const Outcome job =
        run(fmt::format("rondo run -n 2 --transport {} cluster_probe family 3 '' | sed 's/ on .*:/:/'", transport));
    EXPECT_THAT(lines_of(job.out), UnorderedElementsAre("parent 0/2: 0 3", "parent 1/2: 1 4", "child 0/3: 2 0",
                                                        "child 1/3: 3 1", "child 2/3: 4 2"))
        << job;
  }
}

TEST_F(Spawn, WorksFromALoneProgramAndFromChildren) {
  const Outcome job = run("spawn_merge any localhost any");
  EXPECT_EQ(job.status, 0) << job;
  EXPECT_THAT(lines_of(job.out), AllOf(testing::SizeIs(4), Each(MatchesRegex("rank . of 4 is on .* sum to 6"))));
}

// The waiter's own tests show that it stops spinning, and starts again, as these counts change.
TEST_F(Spawn, TellsWaitingRanksOfChildrenAsTheyComeAndGo) {
  const Outcome job = run(R"(
    HWLOC_SYNTHETIC='core:1 pu:1' rondo run -n 1 probe spawn-and-watch-load > out &
    await 1 . out; touch go; wait $!)");
  EXPECT_EQ(job.status, 0) << job;
  EXPECT_THAT(lines_of(read("out")), ElementsAre("2 ranks, 1 CPUs", "1 ranks, 1 CPUs"));
}

TEST_F(Spawn, FailureOfAChildEndsTheJobEvenAfterItsParentHasFinished) {
  for (const std::string_view launcher : {"rondo run -n 1", ""}) {
    const Outcome job = run(fmt::format("{} cluster_probe spawn 1 '' sh -c 'sleep 0.2; exit 3'", launcher));
    EXPECT_EQ(job.status, 3) << job;
    EXPECT_THAT(job.err, MatchesRegex("rondo: rank 1 on .* exited with status 3\n"));
  }
}

TEST_F(Spawn, KilledLoneProgramLeavesNoChild) {
  run("cluster_probe spawn 2 '' probe hang > out 2> err & await 2 hanging out; kill -KILL $!; sleep 0.1");
  EXPECT_EQ(count_of("hanging", read("out")), 2);
}

TEST_F(Spawn, RefusalReachesEveryParentAndEndsNothing) {
  for (const auto& [request, cause] :
       {std::pair{"0 ''", "at least 1"}, {"1 h:x", "h:x"}, {"5000 ''", "room for only"}}) {
    const Outcome job = run(fmt::format("rondo run -n 2 cluster_probe spawn {} true", request));
    EXPECT_EQ(job.status, 0) << job;
    EXPECT_THAT(lines_of(job.out),
                AllOf(testing::SizeIs(2), Each(AllOf(StartsWith("cannot spawn"), HasSubstr(cause)))));
  }
}

TEST_F(Spawn, BadVariableOfALoneProgramIsNamedOnce) {
  const Outcome job = run("RONDO_WAIT=spinn spawn_merge any");
  EXPECT_EQ(job.status, 2);
  EXPECT_THAT(lines_of(job.err), ElementsAre(StartsWith("rondo: environment: RONDO_WAIT = spinn")));
}

TEST_F(Spawn, MissingProgramIsNamed) {
  const Outcome job = run("rondo run -n 1 cluster_probe spawn 1 '' no-such-program");
  EXPECT_EQ(job.status, 2);
  EXPECT_THAT(job.err, StartsWith("rondo: cannot run no-such-program on "));
}

}  // namespace
}  // namespace rondo::test
