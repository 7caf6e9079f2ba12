// -ppn, -wdir, and programs joined by `:`.

#include "tests/scenarios/mpi_launchers.hpp"

namespace rondo::test {
namespace {

constexpr std::string_view show_rank = R"sh(#!/bin/sh
echo $OMPI_COMM_WORLD_RANK$PMI_RANK$RONDO_RANK $(hostname) "$@" $(basename "$(pwd -P)") $A,$B
)sh";

class LikeMpirun : public MpiLauncherTest {
 protected:
  /// Each command must start the same ranks under both launchers: on the same hosts, with the same arguments, folders
  /// and variables.
  void expect_same(std::string_view launcher, const std::vector<std::string_view>& commands) const {
    write("show", show_rank);
    write("inner/only_here", show_rank);
    write("slots", launcher == "hydra" ? "h1:2\nh2:2\n" : "h1 slots=2\nh2 slots=2\n");
    std::string script = "chmod +x show inner/only_here; show=$PWD/show";
    for (std::size_t i = 0; i < commands.size(); ++i) {
      script += fmt::format("\n{0} {1} | sort >theirs{2}; rondo mpiexec {1} | sort >ours{2}", launcher, commands[i], i);
    }
    const Outcome outcome = run_with_launchers(2, script);
    for (std::size_t i = 0; i < commands.size(); ++i) {
      EXPECT_THAT(read(fmt::format("theirs{}", i)), StartsWith("0 ")) << commands[i] << '\n' << outcome;
      EXPECT_EQ(read(fmt::format("ours{}", i)), read(fmt::format("theirs{}", i))) << commands[i] << '\n' << outcome;
    }
  }
};

TEST_F(LikeMpirun, OfOpenMpi) {
  expect_same("open_mpi", {
                              "-n 1 -x A=1 -wdir inner ./only_here a : -np 2 -x B=2 $show b -n",
                              "-hostfile slots -n 1 $show a : -n 2 $show b",
                              "-H h2:2 $show a : -H h1 $show b",
                              "-H h2:2 -n 1 $show a : -n 1 $show b",
                              "-hostfile slots -npernode 1 $show",
                              "-hostfile slots --map-by ppr:3:node -n 4 -wd inner $show",
                          });
}

TEST_F(LikeMpirun, OfHydra) {
  expect_same("hydra", {
                           "-genv A 1 -n 1 -wdir inner ./only_here a : -n 1 -env A=2 -env B 3 $show b",
                           "-f slots $show a : $show b",
                           "-hosts h2,h1 -ppn 2 -n 7 $show",
                           "-f slots -ppn 1 -n 1 $show a : -n 2 $show b",
                           "-host h1:2,h2:2 -n 1 $show a : -n 2 $show b",
                       });
}

using Parts = JobTest;

TEST_F(Parts, FormOneWorld) {
  EXPECT_THAT(lines_of(run("rondo run -n 1 probe describe 0 : -n 2 --bind-to none probe describe 2").out),
              UnorderedElementsAre(StartsWith("0 of 3, local 0 of 3"), StartsWith("2 of 3, local 2 of 3")));
}

TEST_F(Parts, TakeTheirSizesFromTheirOwnDecks) {
  write("a.inp", "app = echo\nlaunch.ranks = 2\nlaunch.tag_output = on\n");
  write("inner/b.inp", "app = echo\nlaunch.ranks = 1\n");
  EXPECT_THAT(lines_of(run("rondo run a.inp k=1 : -wdir inner b.inp").out),
              UnorderedElementsAre("[0] a.inp k=1", "[1] a.inp k=1", "[2] b.inp"));
}

TEST_F(Parts, FindInTheCurrentFolderWhatTheirOwnLacks) {
  write("app", "#!/bin/sh\necho $(basename $PWD) $(head -1 $1)\n");
  write("a.inp", "app = ./app\n");
  write("b.inp", "app = ./app\nlaunch.wdir = inner\n");
  const Outcome job = run("chmod +x app; mkdir inner; rondo run -n 1 -wdir inner a.inp; rondo run -n 1 b.inp");
  EXPECT_EQ(job.out, "inner app = ./app\ninner app = ./app\n") << job;
  const Outcome lost = run("rondo run -n 2 -wdir absent true");
  EXPECT_EQ(lost.status, 2);
  EXPECT_EQ(count_of("cannot enter the folder", lost.err), 1) << lost;
}

TEST_F(Parts, KeepTheExportsOfTheirDecksToThemselves) {
  write("app", "#!/bin/sh\necho $RONDO_RANK $A,$B\n");
  write("a.inp", "app = ./app\nlaunch.export = A=1\n");
  EXPECT_THAT(lines_of(run("chmod +x app; rondo run -genv B 2 -n 1 a.inp : -n 1 ./app").out),
              UnorderedElementsAre("0 1,2", "1 ,2"));
}

TEST_F(Parts, LeaveAColonToTheProgramUnlessAnOptionFollows) {
  for (const std::string words : {"a : b", "a :", "-d : -f 2 file", "-t : -n file"})
    EXPECT_EQ(run("rondo run -n 1 echo " + words).out, words + "\n");
  EXPECT_THAT(run("rondo run -n 1 true : true").err, HasSubstr("`:` is taken as an argument of true"));
  EXPECT_EQ(run("rondo run -n 1 -- true : true").err, "");
  EXPECT_EQ(run("rondo run -n 1 -- echo a : -n 1 b").out, "a : -n 1 b\n");
  for (const std::string option : {"-n 1", "-n1", "-np 1", "--ranks=1", "--bind-to none -n 1", "-genv A b -n 1"})
    EXPECT_THAT(lines_of(run("rondo run -n 1 echo a : b : " + option + " echo c").out),
                UnorderedElementsAre("a : b", "c"));
}

TEST_F(Parts, StartAtEveryColonForMpiexec) {
  EXPECT_THAT(lines_of(run("rondo-mpiexec -ppn 1 echo a : echo b").out), UnorderedElementsAre("a", "b"));
  for (const char* words : {"cut -d : -f 2", "tr : ,", "sh -c :"}) {
    const Outcome job = run(fmt::format("rondo-mpiexec -n 1 {}", words));
    EXPECT_EQ(job.status, 2) << words;
    EXPECT_THAT(job.err, HasSubstr("put `--` before the program")) << words;
  }
}

TEST_F(Parts, ShowInAPlan) {
  const Outcome plan = run("rondo plan -hosts a:2,b:2 -H a -n 1 /bin/echo x : -n 2 /bin/true");
  EXPECT_THAT(lines_of(plan.out), ElementsAre(testing::_, HasSubstr("2 of 2 slots"), HasSubstr("1 of 2 slots"),
                                              "rank 0: /bin/echo x", "ranks 1-2: /bin/true", testing::_,
                                              StartsWith("   0  a"), StartsWith("   1  a"), StartsWith("   2  b")))
      << plan;
  EXPECT_THAT(run("rondo plan -hosts a -H b true : -n 1 true").err, HasSubstr("b is not one of the job's hosts"));
  EXPECT_THAT(run("echo a max_slots=2 >hosts; rondo plan -f hosts -H a -n 2 true : -n 1 true").err,
              HasSubstr("3 ranks do not fit on a"));
}

TEST_F(Parts, KeepTheWholeAllocationForThoseThatNameNoHost) {
  const Outcome plan = run("LSB_MCPU_HOSTS='a 1 b 2' rondo plan -H a -n 1 true : -n 2 true");
  EXPECT_THAT(plan.out, AllOf(HasSubstr("   0  a"), HasSubstr("   1  b"), HasSubstr("   2  b"))) << plan;
}

TEST_F(Parts, AreNamedInAFailureAndRetriedTogether) {
  write("mortal", "#!/bin/sh\n[ -e died ] || { touch died; kill -KILL $$; }; exec probe describe 2\n");
  const Outcome job = run("chmod +x mortal; rondo run --retries 1 -n 2 probe describe 2 : -n 1 ./mortal");
  EXPECT_EQ(job.status, 0) << job;
  EXPECT_THAT(job.out, StartsWith("2 of 3"));
  EXPECT_THAT(job.err, ContainsRegex("rank 2 .* died of SIGKILL.*\n  Its program is ./mortal.\n.*retry 1 of 1"));
}

using PartsOnHosts = BedTest;

TEST_F(PartsOnHosts, AreAllShippedWithTheirDecks) {
  write("only/first", "#!/bin/sh\necho first $(hostname)\n");
  write("only/inner/second", "#!/bin/sh\necho second $(hostname) $(tail -1 $1)\n");
  write("only/inner/b.inp", "app = ./second\nk = 1\n");
  const Outcome job = run_in_bed(2, R"sh(
    for host in h1 h2; do on $host mount -t tmpfs none only; done
    cd only; chmod +x first inner/second
    rondo run --ship -H h1 ./first : -H h2,h1 -wdir inner b.inp)sh");
  EXPECT_THAT(lines_of(job.out), UnorderedElementsAre("first h1", "second h2 k = 1", "second h1 k = 1")) << job;
}

TEST_F(PartsOnHosts, AreNotRetriedOnceOneHasLostItsHosts) {
  const Outcome job = run_in_bed(2, R"sh(
    rondo run --retries 1 --host-timeout 1 -H h1 sleep 60 : -H h2 sh -c 'ip link set eth0 down; exec sleep 60')sh");
  EXPECT_EQ(job.status, 1) << job;
  EXPECT_THAT(job.err, ContainsRegex("h2 has gone dark.*no retry, since .*sh has no host left"));
}

}  // namespace
}  // namespace rondo::test
