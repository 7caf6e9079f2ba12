// Files of several MiB, which all ranks write while the run goes on.

#include <numeric>
#include <sstream>

#include "tests/app_api/storage/stored_run.hpp"

namespace rondo::test {
namespace {

/// Scripts begin with this. The files of large.inp have 3 MB each, and whole/ has those of a run on one rank.
constexpr std::string_view with_large_deck = R"sh(
  sed 's/^cells.*/cells = 61 40 60/' state.inp >large.inp
  printf '[output]\nsnapshot_every = 4\n[checkpoint]\nevery = 4\n' >>large.inp
  same() { /usr/bin/python3 "$SOURCE/tests/app_api/storage/same_contents.py" "$@"; }
  [ -e whole ] || stateful large.inp output.directory=whole checkpoint.keep=9 >/dev/null
)sh";

class Background : public StoredRun {
 protected:
  std::string large(int status, std::string_view script) const {
    return ends_with(status, std::string(with_large_deck).append(script));
  }
  std::vector<std::string> step_files() const { return lines_of(run("cd large.out; ls -d */*").out); }
  void expect_resumes_from(int step) const {
    EXPECT_THAT(large(0, R"(set -e; rondo run --restart -n 2 large.inp; cmp {whole,large.out}/history.csv
                            same whole/snapshots large.out/snapshots/*)"),
                AllOf(HasSubstr(fmt::format("Resuming from step {},", step)), HasSubstr("4 are the same")));
  }
};

TEST_F(Background, TheRunGoesOnPastAStalledDiskAndAStopWaitsForIt) {
  EXPECT_THAT(large(143, R"(rondo run -n 3 large.inp output.disk=stall output.disk_rank=1 output.pause_at=7 >log &
    await 3 paused log; echo $(cd large.out; ls -d */*); kill $!; sleep 0.3; touch go; sleep 0.3; touch disk_is_back; wait $!)"),
              StartsWith("checkpoints/step_00000004.h5.part snapshots/step_00000000.h5.part "
                         "snapshots/step_00000004.h5.part\n"));
  EXPECT_THAT(step_files(), ElementsAre("checkpoints/step_00000004.h5", "checkpoints/step_00000007.h5",
                                        "snapshots/step_00000000.h5", "snapshots/step_00000004.h5"));
  expect_resumes_from(7);
}

TEST_F(Background, TheRunWaitsOnceItsBufferIsFull) {
  // One snapshot fits, and the second does not.
  EXPECT_THAT(large(0, R"(stateful large.inp output.disk=stall output.buffer_mib=4 checkpoint.every=0 >log &
    await 6 . large.out/history.csv; sleep 0.5; tail -1 large.out/history.csv; touch disk_is_back
    wait $! && same whole/snapshots large.out/snapshots/*)"),
              AllOf(StartsWith("4,"), HasSubstr("4 are the same")));
}

TEST_F(Background, AFileGetsItsNameDuringOrdinarySteps) {
  large(0, R"(rondo run -n 3 large.inp time.steps=9999 output.snapshot_every=9999 checkpoint.every=0 output.nap_ms=20 &
    for i in {1..3000}; do [ -e large.out/snapshots/step_00000000.h5 ] && found=1 && break; sleep 0.01; done
    kill -INT $!; wait; [ $found ])");
}

TEST_F(Background, AFileThatIsRemovedOnItsWayIsNamedAndTheRunGoesOn) {
  const std::string said = large(0, R"(
    stateful large.inp time.steps=4 checkpoint.every=0 output.{disk=stall,pause_at=1} >log &
    await 1 paused log; rm large.out/snapshots/*; touch disk_is_back go; wait $!)");
  EXPECT_THAT(said, AllOf(HasSubstr("snapshots/step_00000000.h5: it was removed while it was written"),
                          HasSubstr("no longer has 1 of the 2 snapshots")));
  EXPECT_THAT(step_files(), ElementsAre("snapshots/step_00000004.h5"));
}

TEST_F(Background, AFailedFlushOfAnyRankIsNamedAndHarmsNothing) {
  large(0, "stateful large.inp time.steps=4");
  EXPECT_THAT(large(1,
                    "rondo run --restart -n 3 large.inp output.snapshot_every=0 checkpoint.keep=1 output.disk=quota "
                    "output.disk_rank=2"),
              HasSubstr("cannot write large.out/checkpoints/step_00000008.h5: Disk quota exceeded, for rank 2 on "));
  EXPECT_THAT(step_files(),
              ElementsAre("checkpoints/step_00000004.h5", "snapshots/step_00000000.h5", "snapshots/step_00000004.h5"));
  expect_resumes_from(4);
}

TEST_F(Background, ADiskThatFillsInTheMiddleOfAFileHarmsNothing) {
  if (!can_isolate()) GTEST_SKIP() << "this user cannot create namespaces";
  const Outcome outcome =
      run_isolated(std::string(with_large_deck) + R"(mkdir large.out; mount -t tmpfs -o size=5m none large.out
    rondo run -n 3 large.inp output.snapshot_every=0 checkpoint.keep=1 >/dev/null; echo $? $(ls large.out/checkpoints))");
  EXPECT_EQ(outcome.out, "1 step_00000004.h5\n") << outcome;
  // The run has gone on, so a row of a table may be the first to find the disk full.
  EXPECT_THAT(outcome.err, ContainsRegex("(step_00000008.h5|.csv): No space left on device"));
}

TEST_F(Background, AnErrorFinishesTheFiles) {
  // If one rank alone fails, the others wait for it in the middle of a step.
  for (const std::string only : {"", " output.throwing_rank=2", " output.throwing_rank=0"}) {
    EXPECT_THAT(large(1, "rondo run -n 3 large.inp output.throw_at=5" + only),
                AllOf(HasSubstr("the step has failed"), HasSubstr("Resume from step 4")));
    EXPECT_THAT(step_files(), ElementsAre("checkpoints/step_00000004.h5", "snapshots/step_00000000.h5",
                                          "snapshots/step_00000004.h5"));
  }
}

TEST_F(Background, AKillAtAnyCallLeavesOnlyWholeFiles) {
  // Each run resumes from the first checkpoint, and dies in the writing of a snapshot and a checkpoint. For rank 0,
  // that is at every call until a run gets through.
  const std::string said = large(0, R"sh(
    sed -i 's/^cells.*/cells = 40 40 40/' large.inp; rm -r whole
    run="rondo run --restart -n 2 large.inp output.species=none"
    $run output.directory=whole checkpoint.keep=9 >/dev/null; $run time.steps=4 output.directory=first >/dev/null
    for rank in 0 1; do
      for ((calls = 0, status = 137; status == 137; calls += 1 + 2 * rank)); do
        out=$rank.$calls; cp -r first $out
        $run time.steps=8 checkpoint.keep=1 output.{directory=$out,disk=kill,disk_rank=$rank,good_calls=$calls} &>/dev/null
        status=$?; echo $status $(cd $out; ls checkpoints/*.h5 snapshots/*8.h5 2>/dev/null)
      done
    done
    set -e; same whole/checkpoints [01].*/checkpoints/*.h5; same whole/snapshots [01].*/snapshots/*8.h5
    rondo run --restart -n 3 large.inp output.directory=1.3; cmp {1.3,whole}/history.csv
    ! ls 1.3/*/*.part 2>/dev/null)sh");
  EXPECT_GE(count_of("137 checkpoints/step_00000004.h5\n", said), 8) << said;
  EXPECT_GE(count_of("137 checkpoints/step_00000004.h5 snapshots/step_00000008.h5\n", said), 3) << said;
  EXPECT_EQ(count_of("0 checkpoints/step_00000008.h5 snapshots/step_00000008.h5\n", said), 2) << said;
  EXPECT_THAT(said, AllOf(Not(HasSubstr("137\n")), Not(HasSubstr("137 snap")),
                          Not(HasSubstr("137 checkpoints/step_00000008.h5\n")), Not(HasSubstr("corrupt"))));
}

TEST_F(Background, DamageInTheShareOfAnyRankIsFound) {
  const std::string said =
      large(0, R"sh(rondo run -n 4 large.inp time.steps=5 checkpoint.every=1 checkpoint.keep=9 >/dev/null
    cd large.out/checkpoints; size=$(stat -c %s step_00000005.h5)
    for step in 2 3 4; do printf rust | dd of=step_0000000$step.h5 bs=1 seek=$((size * (2 * step - 3) / 6)) conv=notrunc status=none; done
    truncate -s +1 step_00000005.h5; cd ../..; rondo run --restart -n 3 large.inp && cmp {whole,large.out}/history.csv)sh");
  EXPECT_EQ(count_of("fails its checksum", said), 4);
  EXPECT_THAT(said, HasSubstr("Resuming from step 1,"));
}

class SeveralHosts : public BedTest {
 protected:
  SeveralHosts() { write("state.inp", state_deck); }

  /// Runs to step 4 on three hosts of two ranks, does `between`, and goes on to step 8 on other ranks.
  void run_twice(std::string_view before, std::string_view between) const {
    const Outcome job = run_in_bed(3, fmt::format(R"sh({} set -e; mkdir large.out; {}
      rondo run --host h1:2,h2:2,h3:2 -n 6 large.inp output.counts_bytes=true time.steps=4 >first
      cat large.out/*/*.h5 | wc -c >written; wc -c <large.out/checkpoints/step_00000004.h5 >to_read; {}
      rondo run --restart --host h1:1,h2:1,h3:2 -n 4 large.inp output.counts_bytes=true time.steps=8 >second
      head -10 whole/history.csv | cmp - large.out/history.csv
      for kind in snapshots checkpoints; do same whole/$kind large.out/$kind/*; done)sh",
                                                  with_large_deck, before, between));
    EXPECT_EQ(job.out, "3 are the same\n2 are the same\n") << job;
  }

  /// Returns the bytes that each rank says it `did`, as a share of the number in the file `whole`.
  std::vector<double> shares(const std::string& log, std::string_view did, const std::string& whole) const {
    std::vector<double> found;
    for (const std::string& line : lines_of(run(fmt::format("grep ' {} ' {} | sort | cut -d' ' -f4", did, log)).out)) {
      found.push_back(std::stod(line) / std::stod(read(whole)));
    }
    return found;
  }

  static testing::Matcher<double> between(double least, double most) {
    return AllOf(testing::Ge(least), testing::Le(most));
  }
};

TEST_F(SeveralHosts, EachWritesAndReadsItsOwnPartOfASharedFolder) {
  run_twice("", "");
  const std::vector<double> written = shares("first", "wrote", "written");
  EXPECT_THAT(written, AllOf(testing::SizeIs(6), Each(between(0.1, 0.25))));
  // Only the token of each of the three files is written over.
  EXPECT_NEAR((std::reduce(written.begin(), written.end()) - 1) * std::stod(read("written")), 3 * 32, 0.5);
  EXPECT_THAT(shares("first", "read", "written"), Each(between(0, 1e-4)));
  // A rank reads a quarter for the checksum, and then its own quarter with some of what lies between its rows.
  EXPECT_THAT(shares("second", "read", "to_read"), AllOf(testing::SizeIs(4), Each(between(0.45, 0.85))));
}

TEST_F(SeveralHosts, Rank0WritesAndReadsForOneWithAnotherFolderOfThatName) {
  // That folder has files of the right names, and later a copy of the checkpoint whose fields are damaged.
  run_twice(R"(on h3 sh -c 'mount -t tmpfs none large.out; cd large.out; mkdir snapshots checkpoints
                            seq 99 | tee snapshots/step_00000004.h5.part >checkpoints/step_00000004.h5.part')",
            R"(seq 99 | on h3 cmp - large.out/checkpoints/step_00000004.h5.part
               cp -p large.out/checkpoints/step_00000004.h5 .
               seq 300000 | dd of=step_00000004.h5 bs=4096 seek=100 conv=notrunc status=none
               touch -r {large.out/checkpoints,.}/step_00000004.h5; on h3 cp -p step_00000004.h5 large.out/checkpoints)");
  const auto own = between(0.1, 0.25);
  EXPECT_THAT(shares("first", "wrote", "written"), ElementsAre(between(0.4, 0.6), own, own, own, 0, 0));
  EXPECT_THAT(shares("second", "read", "to_read"),
              ElementsAre(between(1.2, 2.2), between(0.7, 1.1), between(0, 0.01), between(0, 0.01)));
}

TEST_F(SeveralHosts, OutputConnectsOnlyAHostThatLacksTheFolder) {
  // The slabs lie across the rows of the files, so each row has nodes of every rank.
  const Outcome job = run_in_bed(3, std::string(with_large_deck) + R"sh(
    connections() {
      rm -f go log; rondo run --host h1:4,h2:4,h3:4 -n 12 large.inp grid.ranks=12,1,1 output.pause_at=5 time.steps=5 "$@" >log &
      await 12 paused log; for host in h1 h2 h3; do on $host ss -Htn state established; done | wc -l; touch go; wait $!
    }
    connections output.snapshot_every=0 checkpoint.every=0; connections
    mkdir scratch; on h3 mount -t tmpfs none scratch; connections output.directory=scratch/out)sh");
  int without = 0;
  int shared = 0;
  int unshared = 0;
  ASSERT_TRUE(std::istringstream(job.out) >> without >> shared >> unshared) << job;
  // Each connection counts at both ends.
  EXPECT_EQ(shared, without);
  EXPECT_LE(unshared, without + 2);
}

}  // namespace
}  // namespace rondo::test
