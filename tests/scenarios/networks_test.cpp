// Jobs on several nodes, and what their networks do to them. Each test also fails if a process is left behind.

#include "tests/support/bed_test.hpp"

namespace rondo::test {
namespace {

class Networks : public BedTest {
 protected:
  /// Runs `before` and then an all-to-all among two ranks on each of three hosts.
  Outcome run_mesh(std::string_view before, std::string_view options = "") const {
    return run_in_bed(
        3, fmt::format("set -e\n{}\nrondo run --host h1:2,h2:2,h3:2 {} cluster_probe mesh", before, options));
  }

  static void expect_success(const Outcome& job) {
    EXPECT_EQ(job.status, 0) << job;
    EXPECT_THAT(job.out, HasSubstr("all-to-all done"));
  }

  /// Runs `meanwhile` once all the ranks of a job on three hosts are talking, and returns the job's status.
  Outcome while_chattering(std::string_view meanwhile, std::string_view options = "",
                           std::string_view before = "") const {
    return run_in_bed(3, fmt::format(R"sh(
      rm -f out stop
      {}
      rondo run --host h1:2,h2:2,h3:2 {} cluster_probe chatter > out &
      job=$!
      await 6 chattering out
      {}
      wait $job)sh",
                                     before, options, meanwhile));
  }
};

/// Gives each host an `eth1` in 10.81.0.0/24, which the launcher's host is not on.
constexpr std::string_view second_network = R"sh(
  ip link add br1 up type bridge
  for i in 1 2 3; do
    ip link add two-h$i up master br1 type veth peer name eth1 netns $(< $BED/hosts/h$i)
    on h$i sh -c "ip link set eth1 up; ip address add 10.81.0.$i/24 dev eth1"
  done)sh";

/// Drops every call to a port outside 5000-5009, on every host.
constexpr std::string_view firewall = R"sh(
  echo 'table inet wall { chain in { type filter hook input priority 0; tcp flags syn / syn,ack tcp dport != 5000-5009 drop; }; }' > wall
  nft -f wall
  for host in h1 h2 h3; do on $host nft -f wall; done)sh";

TEST_F(Networks, PathIsFoundPastABridgeWithTheSameAddressOnEveryNode) {
  // With the same ports everywhere, the bridge leads to a rank of this very job. The real addresses are routed and come
  // last, after one that is on the link and swallows every packet.
  expect_success(run_mesh(R"sh(
    for i in 1 2 3; do
      on h$i ip -batch - <<< "link add docker0 up type bridge
        address add 172.17.0.1/16 dev docker0
        address flush dev eth0
        address add 192.168.7.$i/24 dev eth0
        address add 10.80.0.$i/32 dev eth0
        route add 10.80.0.0/24 dev eth0 src 10.80.0.$i"
      on h$i nft 'table ip void { chain in { type filter hook input priority 0; ip daddr 192.168.7.0/24 drop; }; }'
    done
    ip link add docker0 up type bridge; ip address add 172.17.0.1/16 dev docker0)sh",
                          "--ports 5000-5001"));
}

TEST_F(Networks, RankThatAnswersInPlaceOfAnotherIsNoPath) {
  const Outcome job = run_mesh(R"sh(
    for host in h1 h2 h3; do on $host sh -c 'ip link add docker0 up type bridge; ip address add 172.17.0.1/16 dev docker0'; done
    for host in h1 h2 h3; do on $host nft 'table ip wall { chain in { type filter hook input priority 0; iif eth0 ip saddr != 10.80.0.254 meta l4proto tcp reject with tcp reset; }; }'; done
    for host in h1 h2 h3; do on $host nft 'table ip out { chain out { type filter hook output priority 0; oif eth0 ip daddr != 10.80.0.254 meta l4proto tcp reject with tcp reset; }; }'; done)sh",
                               "--ports 5000-5001 --connect-timeout 1");
  EXPECT_EQ(job.status, 1);
  EXPECT_THAT(job.err,
              AllOf(ContainsRegex("cannot reach rank . on h. after"), HasSubstr("172.17.0.1: another rank answered"),
                    ContainsRegex("10.80.0.. port 500.: Connection refused")));
}

TEST_F(Networks, OwnNameThatMapsToLoopbackIsNeverOffered) {
  const Outcome job = run_mesh(R"sh(
    for host in h1 h2 h3; do
      echo "127.0.1.1 $host" > hosts.$host
      on $host mount --bind hosts.$host /etc/hosts
      on $host nft 'table ip seen { chain out { type filter hook output priority 0; oif lo meta l4proto tcp counter; }; }'
    done
    echo '127.0.1.1 ctl' > hosts; mount --bind hosts /etc/hosts
    trap 'for host in h1 h2 h3; do on $host nft list table ip seen; done' EXIT)sh");
  expect_success(job);
  EXPECT_EQ(count_of("counter packets 0 ", job.out), 3) << job;
}

TEST_F(Networks, NeedNothingButIpv6) {
  expect_success(run_mesh(R"sh(
    ip address flush dev br0; ip address add fd80::fe/64 dev br0 nodad
    for i in 1 2 3; do on h$i sh -c "ip address flush dev eth0; ip address add fd80::$i/64 dev eth0 nodad"; done)sh"));
}

TEST_F(Networks, OptionsChooseBetweenTwo) {
  for (const auto& [options, subnet] : {std::pair{"--interfaces 'eth1,br*'", "10.81"},
                                        {"--exclude-interfaces eth0", "10.81"},
                                        {"--interfaces 10.80.0.0/16", "10.80"}}) {
    const Outcome job = while_chattering(
        R"(on h1 ss -Htnp state established | awk '/cluster_probe/ { print $4 }' | cut -d. -f1-2 | grep -o '10.*'; touch stop)",
        options, second_network);
    EXPECT_EQ(job.status, 0) << job;
    EXPECT_THAT(lines_of(job.out), AllOf(testing::SizeIs(8), Each(subnet))) << options;
  }
}

TEST_F(Networks, OneOptionGetsEveryListenerThroughAFirewall) {
  expect_success(run_mesh(firewall, "--ports 5000-5009"));
}

TEST_F(Networks, TooFewPortsGiveTheNumberNeeded) {
  const Outcome job = run_in_bed(1, "rondo run --host h1:2,ctl:10 --ports 5000-5009 cluster_probe mesh");
  EXPECT_EQ(job.status, 2);
  EXPECT_EQ(job.err,
            "rondo: ctl needs 11 ports, one for each rank and one for the launcher, and --ports 5000-5009 has 10\n");
}

TEST_F(Networks, StrayClientsGoUnnoticed) {
  const Outcome job = run_in_bed(2, R"sh(
    # Rank 3 joins late, so that its connections are made among the strangers'.
    rondo run --host h1:2,h2:2 --ports 5000-5001 -x PATH sh -c '
      [ $RONDO_RANK = 3 ] && until [ -e go ]; do sleep 0.01; done; exec cluster_probe mesh' &
    job=$!
    for port in ctl/5000 h1/5000 h1/5001 h2/5000; do
      until : 2> /dev/null < /dev/tcp/$port; do sleep 0.01; done
      head -c 100000 /dev/urandom 2> /dev/null > /dev/tcp/$port
      { printf 'RNDO\1\0\0\0'; head -c 144 /dev/zero; } > /dev/tcp/$port
      for silent in $(seq 80); do exec {descriptor}<> /dev/tcp/$port; done
    done
    touch go; wait $job)sh");
  expect_success(job);
  EXPECT_THAT(job.err, MatchesRegex("rondo: 4 ranks on 2 nodes[^\n]*\n"));
}

TEST_F(Networks, OneNodeOpensNoPortUnlessAsked) {
  for (const auto& [options, ports] : {std::pair{"", "0\n"}, {"--host ctl:2", "0\n"}, {"--transport tcp", "2\n"}}) {
    const Outcome job = run_in_bed(0, fmt::format(R"sh(
      rm -f stop out; rondo run -n 2 {} cluster_probe chatter > out &
      await 2 chattering out; ss -Hltun | wc -l; touch stop; wait $!)sh",
                                                  options));
    EXPECT_EQ(job.out, ports) << job;
  }
}

TEST_F(Networks, KilledAgentIsNamedAndBothSidesEnd) {
  const Outcome job = while_chattering(R"sh(
    for pid in $(pgrep -x rondo); do [ "$(nsenter --target $pid --uts hostname)" = h2 ] && kill -KILL $pid; done
    trap 'pgrep -c cluster_probe' EXIT)sh");
  EXPECT_EQ(job.status, 1);
  EXPECT_THAT(job.err, HasSubstr("rondo: the agent on h2 died"));
  EXPECT_EQ(job.out, "0\n");
}

TEST_F(Networks, HostThatGoesDarkIsNamedAndBothSidesEnd) {
  // The stand-in for rsh does not end what it started, so the far side has to end itself.
  const Outcome job = while_chattering(R"sh(
    ip link set to-h2 nomaster
    trap 'while pgrep "rondo|cluster_probe" > /dev/null; do sleep 0.1; done' EXIT)sh",
                                       "--host-timeout 2");
  EXPECT_EQ(job.status, 1);
  EXPECT_THAT(job.err, HasSubstr("rondo: h2 has gone dark"));
  EXPECT_LT(elapsed, promptly);
}

TEST_F(Networks, LinkThatOnlyRanksUseGoesDark) {
  const Outcome job =
      while_chattering("ip link set two-h2 nomaster", "--host-timeout 2 --exclude-interfaces eth0", second_network);
  EXPECT_EQ(job.status, 1);
  EXPECT_THAT(job.err, AllOf(ContainsRegex("the connection to rank . on h. has gone dark"), HasSubstr("on h2")));
}

TEST_F(Networks, LinkThatGoesDarkInsideAHandshakeIsNamed) {
  // Between the nodes, only the first packets of each connection get through.
  const Outcome job = run_mesh(R"sh(
    for host in h1 h2 h3; do
      on $host nft 'table ip cut { chain in { type filter hook input priority 0; ip saddr != 10.80.0.254 meta l4proto tcp ip length > 100 drop; ip saddr != 10.80.0.254 tcp flags & (fin | rst) != 0 drop; }; }'
    done)sh",
                               "--connect-timeout 1");
  EXPECT_EQ(job.status, 1);
  EXPECT_THAT(job.err, AllOf(ContainsRegex("cannot reach rank . on h."), HasSubstr("it fell silent")));
}

TEST_F(Networks, JobsInARowLeaveNoPortTakenAndATrueShortageNamesTheSetting) {
  const Outcome jobs = run_in_bed(3, R"sh(
    narrow() { for on in "" on\ h{1,2,3}; do $on sysctl -q net.ipv4.ip_local_port_range="40000 $1"; done; }
    job='rondo run --host h[1-3]:8'
    narrow 40063
    for round in 1 2 3; do
      $job --preconnect ring cluster_probe mesh && $job --preconnect lazy cluster_probe mesh || exit
      rm -f out; $job cluster_probe chatter > out &
      await 24 chattering out
      pkill -KILL cluster_probe; wait $!
    done > /dev/null 2>&1
    for on in "" on\ h{1,2,3}; do $on ss -Htn state time-wait; done | wc -l
    narrow 40005; $job cluster_probe mesh 2>&1 | grep -o 'cannot listen.*range' | uniq
    # The ranks that are first to connect may take the ports on which the last would listen.
    narrow 40009; $job --connect-timeout 2 cluster_probe mesh 2>&1 | grep -o 'in net.ipv4.ip_local_port_range' | uniq)sh");
  EXPECT_THAT(lines_of(jobs.out), ElementsAre("0", "cannot listen on any port in net.ipv4.ip_local_port_range",
                                              "in net.ipv4.ip_local_port_range"))
      << jobs;
}

TEST_F(Networks, ResetConnectionIsNamed) {
  const Outcome job = while_chattering(
      "on h2 nft 'table ip cut { chain in { type filter hook input priority 0; ip saddr 10.80.0.1 meta l4proto tcp "
      "reject with tcp reset; }; }'");
  EXPECT_EQ(job.status, 1);
  EXPECT_THAT(job.err, ContainsRegex("on h1 .* the connection to rank . on h2 broke: Connection reset"));
}

TEST_F(Networks, RankThatComputesOrIsStoppedIsNotDarkAndNorIsASuspendedLauncher) {
  const Outcome job = run_in_bed(2, R"sh(
    rondo run --host h1,h2:2 --host-timeout 2 cluster_probe compute > out &
    job=$!
    await 3 computing out
    sleep 4
    pkill -STOP cluster_probe; kill -STOP $job
    sleep 4
    pkill -CONT cluster_probe; kill -CONT $job
    touch stop; wait $job)sh");
  EXPECT_EQ(job.status, 0) << job;
}

TEST_F(Networks, OpaqueDeathNamesOnlyTheRankThatDiedFirst) {
  const Outcome job = while_chattering(R"sh(
    for pid in $(pgrep cluster_probe); do grep -qz RONDO_RANK=3 /proc/$pid/environ && kill -SEGV $pid; done)sh");
  EXPECT_EQ(job.status, 139);
  EXPECT_THAT(
      job.err,
      MatchesRegex(
          "rondo: 6 ranks on 3 nodes[^\n]*\nrondo: rank 3 on h2 .* died of SIGSEGV\n.*5 other ranks were stopped.\n"));
}

TEST_F(Networks, OpaqueDeathNamesARankThatLeftWithoutFinalising) {
  const Outcome job = run_in_bed(2, "rondo run --host h1:2,h2:2 probe exit 3 0");
  EXPECT_EQ(job.status, 1);
  EXPECT_THAT(job.err, ContainsRegex("rank 3 on h2 .* without finalising in step 212"));
}

class ConnectStorm : public BedTest {
 protected:
  /// 128 ranks on 16 hosts whose listeners queue 2 calls. Rank 5 listens and is stopped for 5 s as the others begin.
  /// Prints the job's output, and then how many calls found a queue full.
  Outcome storm(std::string_view options) const {
    return run_in_bed(16, fmt::format(R"sh(
      for i in $(seq 16); do on h$i sysctl -q net.core.somaxconn=2; done
      mkfifo gate
      rondo run --host 'h[1-16]:8' {} -x PATH sh -c '
        if [ $RONDO_RANK = 5 ]; then echo $$ > stalled; else read word < gate; fi; exec cluster_probe mesh' &
      job=$!
      until on h1 ss -Hltn | grep -q .; do sleep 0.01; done
      sleep 0.5; kill -STOP $(< stalled)
      exec 3<> gate; seq 127 >&3
      sleep 5; kill -CONT $(< stalled)
      wait $job || exit
      for i in $(seq 16); do on h$i nstat -asz TcpExtListenOverflows; done | awk '{{ sum += $2 }} END {{ print sum }}')sh",
                                      options));
  }
};

TEST_F(ConnectStorm, PacedRingBuildsTheMeshAndOverflowsNoQueue) {
  const Outcome job = storm("--preconnect-barrier 16");
  EXPECT_THAT(lines_of(job.out), ElementsAre("all-to-all done, from 120 to 120 connections", "0")) << job;
  EXPECT_THAT(job.err, AllOf(HasSubstr("connecting, step 1 of 64"), HasSubstr("rondo: connected all 128 ranks in ")));
}

TEST_F(ConnectStorm, WithoutTheRingQueuesOverflowAndCallsAreRepeated) {
  const Outcome job = storm("--preconnect lazy");
  EXPECT_THAT(lines_of(job.out), ElementsAre(StartsWith("all-to-all done"), MatchesRegex("[1-9][0-9]*"))) << job;
}

TEST_F(ConnectStorm, SimulationRunsTheRingOnlyOnceItNeedsAllPairs) {
  const Outcome jobs = run_in_bed(4, R"sh(
    for i in 1 2 3 4; do on h$i sysctl -q net.core.somaxconn=4; done
    for words in 'cluster_probe chain' 'cluster_probe chain then_all' '--preconnect ring cluster_probe chain'; do
      rondo run --host 'h[1-4]:3' $words 2> err && grep -c 'connected all 12 ranks' err
    done)sh");
  EXPECT_THAT(lines_of(jobs.out),
              ElementsAre("the chain has 3 connections", "0", "the chain has 3 connections",
                          "all-to-all done, from 9 to 9 connections", "1", "the chain has 108 connections", "1"))
      << jobs;
}

TEST_F(ConnectStorm, RingPassesAddressesFromRankToRankAndNotThroughTheLauncher) {
  const Outcome jobs = run_in_bed(16, R"sh(
    for hosts in 4 16; do
      rm -f stop out
      rondo run --host "h[1-$hosts]" --preconnect ring --connect-window 1 cluster_probe chatter > out &
      await $hosts chattering out
      ss -Htin | grep -o 'bytes_sent:[0-9]*' | cut -d : -f 2 | sort -n | sed -n '1p;$p'
      touch stop; wait $! || exit
    done)sh");
  const std::vector<std::string> bytes = lines_of(jobs.out);
  ASSERT_EQ(bytes.size(), 4) << jobs;
  // A host may look up one more address, of about 300 bytes, if it sends to a neighbour before that has dialled it.
  EXPECT_LT(std::stoi(bytes.back()), std::stoi(bytes.front()) + 400);
}

TEST_F(ConnectStorm, RingRaisesASoftLimitAndNamesAHardOne) {
  const std::string job = "rondo run --host 'h[1-12]:4' --preconnect ring";
  EXPECT_EQ(run_in_bed(12, job + " -x PATH sh -c 'ulimit -Sn 24; exec cluster_probe mesh'").out,
            "all-to-all done, from 44 to 44 connections\n");
  EXPECT_THAT(run_in_bed(12, "ulimit -n 128; " + job + " cluster_probe mesh").err,
              HasSubstr("needs 141 file descriptors for each rank on h1, where the hard limit (ulimit -Hn) is 128"));
}

using SpawnAndMerge = BedTest;

TEST_F(SpawnAndMerge, FinishesInAllSixteenLocalAndRemoteOrders) {
  const Outcome job = run_in_bed(2, R"sh(
    for order in {ctl,h1}\ {ctl,h2}\ {ctl,h1}\ {ctl,h2}; do
      echo "ctl $order" >> expected
      rondo run -n 1 cluster_probe grow $order || exit
    done)sh");
  EXPECT_EQ(job.status, 0) << job;
  EXPECT_EQ(job.out, read("expected"));
  EXPECT_EQ(lines_of(job.out).size(), 16);
}

TEST_F(SpawnAndMerge, ExampleReplaysTheReportedOrderAlsoWithoutTheLauncher) {
  for (const std::string_view launcher : {"rondo run -n 1", ""}) {
    const Outcome job = run_in_bed(1, fmt::format("{} spawn_merge localhost h1", launcher));
    EXPECT_EQ(job.status, 0) << job;
    EXPECT_THAT(lines_of(job.out), testing::Contains("rank 2 of 3 is on h1, and the ranks sum to 3"));
  }
}

TEST_F(SpawnAndMerge, ChildrenTakeFreeSlotsOnHostsNotUsedSoFar) {
  const Outcome job = run_in_bed(3, "rondo run -n 2 --host h1:3,h2:1,h3:2 --preconnect ring cluster_probe family 3 ''");
  EXPECT_THAT(lines_of(job.out),
              UnorderedElementsAre("parent 0/2 on h1: 0 3", "parent 1/2 on h1: 1 4", "child 0/3 on h1: 2 0",
                                   "child 1/3 on h2: 3 1", "child 2/3 on h3: 4 2"))
      << job;
}

TEST_F(SpawnAndMerge, ChildEndsWhileItsParentComputesAndLosesNoMessage) {
  const Outcome job = run_in_bed(1, R"sh(
    rondo run -n 1 cluster_probe bequeath h1 > out &
    await 1 'has sent' out
    while kill -0 $(cut -d ' ' -f 1 out) 2> /dev/null; do sleep 0.01; done
    touch stop; wait $!)sh");
  EXPECT_EQ(job.status, 0) << job;
}

}  // namespace
}  // namespace rondo::test
