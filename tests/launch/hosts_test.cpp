#include <fmt/ranges.h>

#include "launch/hosts/allocation.hpp"
#include "launch/hosts/host_names.hpp"
#include "launch/hosts/hostfile.hpp"
#include "launch/launcher/cluster.hpp"
#include "tests/launch/job_test.hpp"
#include "topology/machine/machine.hpp"

namespace rondo::test {
namespace {

using launch::Host;

/// As "user@a:2..4#22 b", where 4 is the most slots and 22 the port.
std::string spelt(std::span<const Host> hosts) {
  std::vector<std::string> words;
  for (const Host& host : hosts) {
    std::string& word = words.emplace_back((host.user.empty() ? "" : host.user + "@") + host.name);
    if (host.slots) word += fmt::format(":{}", *host.slots);
    if (host.max_slots) word += fmt::format("..{}", *host.max_slots);
    if (host.port) word += fmt::format("#{}", *host.port);
  }
  return fmt::format("{}", fmt::join(words, " "));
}

std::string or_refusal(const auto& read) {
  try {
    return read();
  } catch (const InputError& error) {
    return error.what();
  }
}

std::string from_list(std::string_view list) {
  return or_refusal([&] { return spelt(launch::parse_host_list(list, "list")); });
}

std::string from_file(const std::string& text) {
  return or_refusal([&] { return spelt(launch::parse_hostfile(text, "file").hosts); });
}

std::string expanded(std::string_view item) {
  return or_refusal([&] { return fmt::format("{}", fmt::join(launch::expand_ranges(item, "list"), " ")); });
}

TEST(HostRanges, ExpandAsInSlurm) {
  EXPECT_EQ(expanded("n[08-11]"), "n08 n09 n10 n11");
  EXPECT_EQ(expanded("n[9-10,003]"), "n9 n10 n003");
  EXPECT_EQ(expanded("r[1-2]n[1-2]"), "r1n1 r1n2 r2n1 r2n2");
  EXPECT_EQ(expanded("a[1-2]b[1-2]c[1]"), "a1b1c1 a2b1c1 a1b2c1 a2b2c1");
  EXPECT_EQ(expanded("n[1-2]-ib"), "n1-ib n2-ib");
  EXPECT_EQ(expanded("host-[001-002]"), "host-001 host-002");
  EXPECT_EQ(expanded("login-node"), "login-node");
}

TEST(HostRanges, ExpandAsScontrolDoes) {
  const Shell shell;
  if (shell.run("command -v scontrol").status != 0) GTEST_SKIP() << "needs Slurm's scontrol";
  // It asks no daemon, but wants a configuration. Text after the last bracket would need Slurm 23.11.
  shell.write("slurm.conf", "ClusterName=test\nSlurmctldHost=localhost\n");
  for (const char* item : {"n[08-11]", "r[1-2]n[1-2]", "host-[001-002]", "n[9-10,003]", "n[1-003]", "n[098-101]",
                           "a[1-2]b[3-5]c[6,8]d[1-2]", "n1[0-1]", "login-node"}) {
    EXPECT_EQ(shell.run(fmt::format("SLURM_CONF=slurm.conf scontrol show hostnames '{}' | xargs", item)).out,
              expanded(item) + "\n");
  }
}

TEST(HostRanges, AreRefusedIfMalformed) {
  for (const char* item : {"n[2-1]", "n[]", "n[1,]", "n[1-]", "n[a-c]", "n[1-2", "n1]", "n[[1]]", "n[1-2-3]"}) {
    EXPECT_THAT(expanded(item), StartsWith(fmt::format("list: {}: ", item)));
  }
}

TEST(HostRanges, AreRefusedBeyondTheLimitOnHosts) {
  EXPECT_EQ(launch::parse_host_list("n[1-65536]", "list").size(), 65536);
  for (const char* list :
       {"n[0-65536]", "n[0-18446744073709551615]", "r[1-60000]n[1-60000]", "a[1-40000],b[1-40000]"}) {
    EXPECT_THAT(from_list(list), HasSubstr("at most 65536 hosts"));
  }
}

TEST(HostLists, GiveABareHostOneSlotAndAddUpRepeats) {
  EXPECT_EQ(from_list("a,b:2,A c:*"), "a:2 b:2 c");
  EXPECT_EQ(from_list("me@n[1,3]:4"), "me@n1:4 me@n3:4");
  EXPECT_EQ(from_list("2001:db8::1,[2001:db8::2]:4,[2001:db8::3]"), "2001:db8::1:1 2001:db8::2:4 2001:db8::3:1");
}

TEST(HostLists, MergeTheNamesOfThisMachine) {
  EXPECT_EQ(from_list(fmt::format("localhost:2,far,127.0.0.1,::1,{}", topology::host_name())), "localhost:5 far:1");
}

TEST(HostLists, RefuseNamesThatSshOrAShellCouldMisread) {
  for (const char* list :
       {"-oProxyCommand=x", "-l@a", "me@-v", "a;b", "$(a)", "`a`", "a'b", "a*", "../a", "n[1-2]|b"}) {
    EXPECT_THAT(from_list(list), HasSubstr("a name is made of")) << list;
  }
  EXPECT_THAT(from_file("a user=-v"), HasSubstr("a name is made of"));
}

TEST(Hostfiles, AreReadInOpenMpisDialect) {
  EXPECT_EQ(from_file("# rack 1\na slots=2 max_slots=4 # fast\nb\n\nme@c\tcpu = 3 port=2222 // far\n"
                      "/* d\ne */ f max-slots=6\n2001:db8::1 slots=2"),
            "a:2..4 b me@c:3#2222 f:6..6 2001:db8::1:2");
}

TEST(Hostfiles, AreReadInHydrasDialect) {
  EXPECT_EQ(from_file("a:2\nb:4 binding=user:0,1 user=me\nn[1-2]:3\n"), "a:2 me@b:4 n1:3 n2:3");
}

TEST(Hostfiles, GiveARepeatedHostASlotForEachLine) {
  EXPECT_EQ(from_file("a\nb\na\nc:2\na\nc slots=3\n"), "a:3 b c:5");
}

TEST(Hostfiles, MayComeFromWindows) { EXPECT_EQ(from_file("\xEF\xBB\xBFn1:2\r\nn2 slots=3\r\n\r\n"), "n1:2 n2:3"); }

TEST(Hostfiles, AreRefusedWithFileAndLine) {
  EXPECT_THAT(from_file("/* a\r\nb */\r\nh:x\r\n"), StartsWith("file:3: h:x: expected a number of slots"));
  for (const char* line : {"h:0", "h:", "h:-1", "h:2.5", "h:99999999999", ":2", "@h", "h slots=", "h slot=2", "h 2",
                           "h i", "h,i", "h slots=3 max_slots=2", "h port=70000", "me@a", "a max_slots=1", "/* h"}) {
    EXPECT_THAT(from_file(fmt::format("a\n{}\n", line)), StartsWith("file:2: ")) << line;
  }
  EXPECT_THAT(from_file("a\xC2\xA0slots=2"), HasSubstr("a\\xc2\\xa0slots"));
  EXPECT_EQ(from_file("# nothing\n"), "file: the hostfile names no host");
}

TEST(RanksOnHosts, FillTheCoresWhereSlotsAreNotStated) {
  const std::vector<Host> hosts = {{"a"}, {"b", 3}, {"c"}};
  launch::Options options;
  options.placement.cores_per_rank = 2;
  const launch::Assignment assignment = launch::assign_ranks(hosts, std::vector{5, 1, 1}, options);
  EXPECT_THAT(assignment.ranks, ElementsAre(ElementsAre(0, 1), ElementsAre(2, 3, 4), ElementsAre(5)));
  EXPECT_FALSE(assignment.oversubscribed);
}

TEST(RanksOnHosts, OverflowUpToMaxSlots) {
  const std::vector<Host> hosts = {{"a", 1, 1}, {"b", 1, 3}};
  launch::Options options;
  options.ranks = 4;
  const launch::Assignment assignment = launch::assign_ranks(hosts, std::vector{8, 8}, options);
  EXPECT_THAT(assignment.ranks, ElementsAre(ElementsAre(0), ElementsAre(1, 2, 3)));
  EXPECT_TRUE(assignment.oversubscribed);
  options.ranks = 5;
  EXPECT_THROW(launch::assign_ranks(hosts, std::vector{8, 8}, options), InputError);
}

/// Prints the cores of each host that a process with just these variables finds, and exits.
[[noreturn]] void report_cores(std::initializer_list<std::pair<const char*, std::string>> variables) {
  clearenv();
  for (const auto& [name, value] : variables) setenv(name, value.c_str(), 1);
  const launch::Allocation allocation = launch::find_allocation(1);
  for (const Host& host : allocation.hosts.hosts()) fmt::print(stderr, "{}:{} ", host.name, host.cores.value_or(0));
  std::_Exit(0);
}

TEST(AllocatedCoresDeathTest, AreThoseThatTheSchedulerTells) {
  const Shell shell;
  shell.write("nodes", "a.lab\na.lab\nb.lab\n");
  // This is how OpenPBS folds a long line.
  shell.write("qstat", "#!/bin/sh\nprintf 'Job Id: 1\\n    exec_host = a/0*4+b/\\n\\t3+a/1*16\\n    Priority = 0\\n'");
  shell.run("chmod +x qstat");
  const std::string nodes = shell.folder() / "nodes";
  const std::string path = shell.folder().string() + ":/usr/bin:/bin";
  const testing::ExitedWithCode ok(0);
  EXPECT_EXIT(report_cores({{"PBS_NODEFILE", nodes}, {"PBS_JOBID", "1"}, {"PATH", path}}), ok, "^a.lab:20 b.lab:1 $");
  EXPECT_EXIT(report_cores({{"PBS_NODEFILE", nodes}, {"PBS_NUM_PPN", "2"}}), ok, "^a.lab:2 b.lab:1 $");
  EXPECT_EXIT(report_cores({{"PBS_NODEFILE", nodes}, {"NCPUS", "3"}}), ok, "^a.lab:6 b.lab:3 $");
  EXPECT_EXIT(report_cores({{"SLURM_JOB_NODELIST", "a,b"}, {"SLURM_JOB_CPUS_PER_NODE", "6,2"}}), ok, "^a:6 b:2 $");
}

class Plan : public JobTest {
 protected:
  /// The host of each rank that a script's `rondo plan` shows on machines of 8 cores, or else its complaint.
  std::string hosts_of(std::string_view script) const {
    const Outcome outcome = run(fmt::format(
        "set -o pipefail; export HWLOC_SYNTHETIC='core:8 pu:1'; {} | awk '$1 ~ /^[0-9]+$/ {{ print $2 }}' | xargs",
        script));
    EXPECT_EQ(outcome.status, outcome.err.empty() ? 0 : 2) << outcome;
    return outcome.err.empty() ? outcome.out.substr(0, outcome.out.size() - 1) : outcome.err;
  }

  const std::string slurm = "export SLURM_JOB_NODELIST=n[08-09],m SLURM_TASKS_PER_NODE='2(x2),1'; ";
};

TEST_F(Plan, ShowsEachHostAndSaysWhatItAssumes) {
  EXPECT_THAT(lines_of(run("HWLOC_SYNTHETIC='core:4 pu:1' rondo plan -n 3 --host a:2,b:2,c").out),
              ElementsAre(HasSubstr("assumes that each has the cores of this machine"),
                          "a: 4 cores, CPUs 0-3, 2 of 2 slots", "b: 4 cores, CPUs 0-3, 1 of 2 slots", "c: unused",
                          StartsWith("rank"), MatchesRegex(" +0 +a +2 .* 0-1"), MatchesRegex(" +1 +a +2 .* 2-3"),
                          MatchesRegex(" +2 +b +4 .* 0-3")));
  EXPECT_EQ(hosts_of("rondo plan --map-by node --host a:3,b:1 --host c"), "a b c a a");
}

TEST_F(Plan, TakesHostsFromTheStrongestSourceAlone) {
  write("hosts", "file\n^other\n");
  write("file.inp", "app = true\n[launch]\nranks = 2\nhostfile = absent\n");
  write("list.inp", "app = true\n[launch]\nranks = 2\nhost = deck[1-2]\n");
  EXPECT_EQ(hosts_of("rondo plan list.inp"), "deck1 deck2");
  EXPECT_EQ(hosts_of("RONDO_HOSTFILE=hosts rondo plan list.inp"), "file file");
  EXPECT_EQ(hosts_of("RONDO_HOST=variable rondo plan file.inp"), "variable variable");
  EXPECT_EQ(hosts_of("RONDO_HOSTFILE=hosts rondo plan file.inp launch.host=other"), "other other");
  EXPECT_EQ(hosts_of("RONDO_HOST=variable rondo plan --hostfile hosts list.inp"), "file file");
  EXPECT_THAT(hosts_of("rondo plan file.inp"), HasSubstr("file.inp:4: cannot read the hostfile absent"));
  EXPECT_THAT(hosts_of("rondo plan --host a --hostfile hosts"), HasSubstr("give only one"));
}

TEST_F(Plan, RefusesAHostfileThatIsNoText) {
  EXPECT_THAT(hosts_of("rondo plan --hostfile ."), HasSubstr("Is a directory"));
  EXPECT_THAT(hosts_of("rondo plan --hostfile /dev/zero"), HasSubstr("longer than"));
  EXPECT_THAT(hosts_of("rondo plan --hostfile <(echo a | iconv -t UTF-16)"), HasSubstr("as UTF-8"));
}

TEST_F(Plan, FillsASlurmAllocation) {
  EXPECT_EQ(hosts_of(slurm + "rondo plan"), "n08 n08 n09 n09 m");
  EXPECT_EQ(hosts_of(slurm + "SLURM_JOB_CPUS_PER_NODE='4,2(x2)' rondo plan --cores-per-rank 2"), "n08 n08 n09 m");
  EXPECT_THAT(hosts_of(slurm + "SLURM_TASKS_PER_NODE='2(x4)' rondo plan"), HasSubstr("SLURM_TASKS_PER_NODE: 2(x4): "));
}

TEST_F(Plan, GivesEachRankSlurmsCpusPerTask) {
  const std::string script = slurm + "SLURM_CPUS_PER_TASK=3 HWLOC_SYNTHETIC='core:8 pu:1' rondo plan -n 1";
  EXPECT_THAT(run(script).out, ContainsRegex("0 +n08 +3 "));
  EXPECT_THAT(run(script + " --cores-per-rank 2").out, ContainsRegex("0 +n08 +2 "));
}

TEST_F(Plan, RefusesToBeOneOfSeveralTasksOfAStep) {
  const std::string step = slurm + "SLURM_STEP_NUM_TASKS=4 SLURM_STEP_NODELIST=m SLURM_STEP_TASKS_PER_NODE=4 ";
  EXPECT_THAT(hosts_of(step + "rondo plan"), HasSubstr("`rondo run -n 4 PROGRAM`"));
  EXPECT_EQ(hosts_of(step + "SLURM_PTY_PORT=1 script -qec 'rondo plan' /dev/null"), "m m m m");
  EXPECT_THAT(hosts_of(step + "SLURM_PTY_PORT=1 setsid -w rondo plan"), HasSubstr("`rondo run -n 4 PROGRAM`"));
}

TEST_F(Plan, StaysOnItsNodeAsTheOnlyTaskOfAStep) {
  const std::string step = slurm + "SLURM_STEP_NUM_TASKS=1 ";
  EXPECT_EQ(hosts_of(step + "rondo plan -n 1"), topology::host_name());
  EXPECT_EQ(hosts_of(step + "SLURM_STEP_ID=4294967290 rondo plan"), "n08 n08 n09 n09 m");
}

TEST_F(Plan, FillsAnAllocationOfLsfOrPbs) {
  EXPECT_EQ(hosts_of("LSB_MCPU_HOSTS='a 1 b 2 a 2 ' rondo plan"), "a a a b b");
  EXPECT_EQ(hosts_of("LSB_MCPU_HOSTS='a 4 b 2' rondo plan --cores-per-rank 2"), "a a b");
  EXPECT_THAT(hosts_of("LSB_MCPU_HOSTS='a 4 b' rondo plan"), HasSubstr("environment: LSB_MCPU_HOSTS"));
  write("nodes", "a\nb\na\n");
  EXPECT_EQ(hosts_of("PBS_NODEFILE=nodes rondo plan"), "a a b");
}

TEST_F(Plan, LeavesOutOnlyTheLaunchNodeOfLsf) {
  EXPECT_EQ(hosts_of("CSM_ALLOCATION_ID=7 LSB_MCPU_HOSTS='batch2 1 a 2 b 2' rondo plan"), "a a b b");
  EXPECT_EQ(hosts_of("CSM_ALLOCATION_ID=7 LSB_MCPU_HOSTS='a 2 b 2' rondo plan"), "a a b b");
  EXPECT_EQ(hosts_of("CSM_ALLOCATION_ID=7 LSB_MCPU_HOSTS='batch2 1' rondo plan"), "batch2");
}

TEST_F(Plan, MakesARankOfEachTaskThatLsfHasGivenCores) {
  write("affinity", "a 0,1,2,3 0 2\na 4,5,6,7 0 2\nb 0,1,2,3\n");
  const std::string lsf = "export LSB_AFFINITY_HOSTFILE=affinity LSB_MCPU_HOSTS='a 2 b 1'; ";
  EXPECT_EQ(hosts_of(lsf + "rondo plan --cores-per-rank 4"), "a a b");
  EXPECT_EQ(hosts_of(lsf + "rondo plan --cores-per-rank 8"), "a b");
  EXPECT_EQ(hosts_of(lsf + "LSB_MCPU_HOSTS='a 8 b 4' rondo plan"), "a a b");
  EXPECT_THAT(run(lsf + "HWLOC_SYNTHETIC='core:16 pu:1' rondo plan -n 1").out, ContainsRegex("0 +a +4 "));
  // The file lists hardware threads.
  EXPECT_THAT(run(lsf + "HWLOC_SYNTHETIC='core:16 pu:2' rondo plan -n 1").out, ContainsRegex("0 +a +2 "));
  // This file would be another job's.
  EXPECT_EQ(hosts_of(lsf + "LSB_MCPU_HOSTS='a 1 c 2' rondo plan"), "a c c");
}

TEST_F(Plan, FillsAnAllocationOfGridEngine) {
  write("pe", "a 2 one.q@a UNDEFINED\nb 2 one.q@b 0,0:0,1\na 2 two.q@a <NULL>\n");
  EXPECT_EQ(hosts_of("PE_HOSTFILE=pe rondo plan --cores-per-rank 2"), "a a b");
  EXPECT_THAT(hosts_of("PE_HOSTFILE=absent rondo plan"), HasSubstr("PE_HOSTFILE: absent: No such file"));
  write("bad", "a many\n");
  EXPECT_THAT(hosts_of("PE_HOSTFILE=bad rondo plan"), HasSubstr("bad: a many: expected a count"));
}

TEST_F(Plan, FillsAnInstanceOfFluxThatIsTheUsers) {
  write("flux", R"sh(#!/bin/sh
    case "$*" in
      *security.owner) echo ${OWNER:-$(id -u)} ;;
      *hostlist) echo 'n[1-3],n3,m' ;;
      *) echo "${CORES:-rank[0,2-3]/core[0-1],gpu[0-3] rank4/core5}" ;;
    esac)sh");
  const std::string flux = "chmod +x flux; export PATH=$PWD:$PATH FLUX_URI=local://$PWD/flux; ";
  EXPECT_EQ(hosts_of(flux + "rondo plan"), "n1 n1 n3 n3 m");
  EXPECT_EQ(hosts_of(flux + "LSB_MCPU_HOSTS='localhost 1' rondo plan --cores-per-rank 2"), "n1 n3 m");
  EXPECT_THAT(hosts_of(flux + "CORES=rank9/core0 rondo plan"), HasSubstr("the instance has 5 brokers"));
  for (const char* outside : {"OWNER=12345", "FLUX_JOB_ID=f1", "FLUX_URI=local:///ended"}) {
    EXPECT_EQ(hosts_of(flux + outside + " rondo plan -n 1"), topology::host_name()) << outside;
  }
}

TEST_F(Plan, PrefersTheSchedulerWhoseJobIsOnThisMachine) {
  write("nodes", "a\n");
  EXPECT_EQ(hosts_of(slurm + "SLURM_CPUS_PER_TASK=none PBS_NODEFILE=nodes rondo plan"), "a");
  EXPECT_EQ(hosts_of(slurm + "SLURM_SUBMIT_HOST=localhost PBS_NODEFILE=nodes rondo plan -n 1"), "n08");
  EXPECT_EQ(hosts_of("LSB_MCPU_HOSTS='old 1' PBS_NODEFILE=nodes rondo plan"), "a");
  EXPECT_EQ(hosts_of("PBS_NODEFILE=ended SGE_JOB_SPOOL_DIR=. NSLOTS=1 rondo plan"), topology::host_name());
}

TEST_F(Plan, FiltersAnAllocationByTheHostsNamed) {
  EXPECT_EQ(hosts_of(slurm + "rondo plan --host m:9,n09"), "m n09");
  EXPECT_EQ(hosts_of(slurm + "rondo plan --hostfile <(echo n09.example.org)"), "n09 n09");
  EXPECT_EQ(hosts_of(slurm + "rondo plan --hostfile <(echo ^n08)"), "n09 n09 m");
  EXPECT_EQ(hosts_of("LSB_MCPU_HOSTS='a.lab 1 b.lab 2' rondo plan --host b:2"), "b.lab b.lab");
  EXPECT_THAT(hosts_of(slurm + "rondo plan --host n10"), HasSubstr("n10 is not in this job's allocation"));
}

}  // namespace
}  // namespace rondo::test
