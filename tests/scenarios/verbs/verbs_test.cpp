// The verbs transport on the kernel's Soft-RoCE driver.

#include "tests/scenarios/verbs/verbs_bed.hpp"

namespace rondo::test {
namespace {

using Verbs = VerbsBed;

const std::string on_verbs = "rondo: 4 ranks on 2 nodes, with verbs between them, through rxe0:1";

TEST_F(Verbs, PassesTheConformanceSuiteAndSpawns) {
  const Outcome outcome = run_on_rxe(R"sh(
    RONDO_TEST_VERBS=1 comm_test --gtest_filter='*/verbs' > log || grep -B9 FAILED log
    grep PASSED log
    rondo run -n 2 --host h1:2 --transport verbs cluster_probe family 2 h2:2 | grep -c ' on h'
    rondo run -n 1 --transport verbs spawn_merge localhost h1 | grep -c 'sum to 3'
    (( $(counter rdma_recvs) > 10000 )) && echo the device carried it)sh");
  EXPECT_THAT(lines_of(outcome.out),
              ElementsAre(MatchesRegex(". +PASSED +. [3-9][0-9] tests."), on_verbs, "4",
                          StartsWith("rondo: 3 ranks on 2 nodes, with verbs"), "3", "the device carried it"))
      << outcome;
}

TEST_F(Verbs, IsChosenBetweenNodesAndFallsBackWithTheReason) {
  const Outcome outcome = run_on_rxe(R"sh(
    job='rondo run --host h1:2,h2:2'
    $job --preconnect ring transfer_probe sweep 64 2>&1 | grep -v connect
    ip link set dummy0 down
    $job transfer_probe sweep
    $job --transport verbs transfer_probe sweep 2>&1 | head -1; ip link set dummy0 up
    on h2 mount --bind /dev/null "$(realpath /usr/lib/*/libibverbs.so.1)"
    $job transfer_probe sweep)sh");
  EXPECT_THAT(
      lines_of(outcome.out),
      ElementsAre(on_verbs, "sweep done", MatchesRegex(".* with TCP between them, since on h. the port rxe0:1 is down"),
                  "sweep done",
                  MatchesRegex("rondo: rank . on h. .* the port rxe0:1 is down; with tcp in --transport.*"),
                  StartsWith(on_verbs + "; 2 of the ranks use TCP, since on h2 cannot load libibverbs"), "sweep done"))
      << outcome;
}

TEST_F(Verbs, TakesThePathThatTheUserChoosesAndWhatTheDeviceGrants) {
  const Outcome outcome = run_on_rxe(R"sh(
    job="rondo run --host h1,h2 -x LD_PRELOAD=$faulty"
    $job -x NO_INLINE=1 -x SHOW_PATH=1 --rdma-device rxe0:1 --partition-key 0x7fff --service-level 3 --traffic-class 104 \
      transfer_probe sweep 64 2>&1 | sort -u
    $job --partition-key 0x8001 transfer_probe sweep 2>&1 | head -1
    $job -x PATH sh -c '[ $RONDO_RANK = 1 ] && export CLAIM_INFINIBAND=1; exec transfer_probe sweep' 2>&1 | tail -2)sh");
  EXPECT_THAT(lines_of(outcome.out),
              ElementsAre("level 3, class 104", "other bytes relaxed", "polled bytes in order", HasSubstr("with verbs"),
                          "sweep done", HasSubstr("the partition 0x8001 (--partition-key) does not hold rxe0:1"),
                          ContainsRegex("some pairs of ranks use TCP: .* rxe0:1 is on .*, and the port of h. is not"),
                          "sweep done"))
      << outcome;
}

TEST_F(Verbs, LowLimitOnLockedMemoryIsStatedAndNeverTouchesOneNode) {
  const Outcome outcome = run_on_rxe(R"sh(
    limited() { rondo run -x PATH "${@:3}" sh -c "ulimit -l $1; exec setpriv --reuid 65534 --regid 65534 --clear-groups $2"; }
    limited 64 'cluster_probe chatter' -n 2 > out &
    await 2 chattering out
    for pid in $(pgrep cluster_probe); do ls -l /proc/$pid/fd; cat /proc/$pid/maps; done | grep -c 'verbs'
    touch stop; wait $!
    limited 64 'transfer_probe sweep 64' --host h1:2,h2:2
    # This is room for Rondo's own buffers, and none for a long message.
    limited 2600 'transfer_probe remapping 300000' --host h1,h2 --transport verbs)sh");
  EXPECT_THAT(
      lines_of(outcome.out),
      ElementsAre(
          "0",
          MatchesRegex(".* with TCP between them, .* locked memory .ulimit -l. is 64 KiB, and a rank needs 2[0-9]{3}"),
          "sweep done", HasSubstr("with verbs"), "remapping done"))
      << outcome;
}

TEST_F(Verbs, QueuePairRefusedOnOneSideMakesBothEndsAgreeOnTcp) {
  const Outcome outcome = run_on_rxe(R"sh(
    for refused in 1 2; do
      rm -f out stop
      rondo run --host h1:2,h2:2 -x PATH sh -c "
        [ \$RONDO_RANK -ge 2 ] && export LD_PRELOAD=$faulty REFUSE_QUEUE_PAIR=$refused; exec cluster_probe chatter" > out &
      await 4 chattering out
      echo $(queue_pairs) queue pairs, $(ss -Htp state established | grep -c cluster_probe) sockets
      touch stop; wait $! || echo failed
    done)sh");
  // The number is the node's, and counts the one that its other rank may be asking for at that moment.
  const auto notice =
      ContainsRegex("^rondo: some pairs of ranks use TCP: on h2, rxe0:1 refused queue pair [1-4], where");
  EXPECT_THAT(lines_of(outcome.out), UnorderedElementsAre(on_verbs, notice, "0 queue pairs, 8 sockets", on_verbs,
                                                          notice, "4 queue pairs, 4 sockets"))
      << outcome;
}

TEST_F(Verbs, EndpointPoolThatRunsOutStopsAJobWithoutTcpWithItsNumbers) {
  const Outcome outcome = run_on_rxe(R"sh(
    job='rondo run --host h1:6,h2:6 --transport shm,verbs'
    $job --endpoints 8 transfer_probe sweep 2>&1 | grep failed
    $job --locked-memory 8M transfer_probe sweep 2>&1 | grep failed)sh");
  EXPECT_THAT(
      lines_of(outcome.out),
      ElementsAre(HasSubstr("the budget of 8 queue pairs (--endpoints) is spent, and the node's ranks may need 36"),
                  ContainsRegex("the budget of 8192 KiB of locked memory .* may need 16[0-9]{3}")))
      << outcome;
}

TEST_F(Verbs, EachRankPicksItsOwnGidAndProvesThePath) {
  const Outcome outcome = run_on_rxe(R"sh(
    # The table becomes: link-local, a hole, 10.78.0.1, a hole, 10.79.0.1.
    ip -batch - <<< 'address add 10.78.0.1/24 dev dummy0
      address add 10.99.0.1/24 dev dummy0
      address add 10.79.0.1/24 dev dummy0'
    until grep -qs 0a4f /sys/class/infiniband/rxe0/ports/1/gids/4; do sleep 0.1; done
    ip address del 10.77.0.1/24 dev dummy0; ip address del 10.99.0.1/24 dev dummy0
    for fault in HIDE_GID=2 SPOIL_GID=2; do
      rondo run --host h1:2,h2:2 --transport shm,verbs --host-timeout 4 -x PATH sh -c "
        [ \$RONDO_RANK -ge 2 ] && export LD_PRELOAD=$faulty $fault; exec transfer_probe sweep 64"
    done
    # A second rail, which nothing from the first reaches. Each node has a rank on either, and they connect one by one.
    ip link add dummy1 up type dummy; rdma link add rxe1 type rxe netdev dummy1
    rondo run --host h1:2,h2:2 --host-timeout 4 --preconnect ring --connect-window 1 cluster_probe chatter > out 2> err &
    await 4 chattering out
    grep -v connect err | sort; rdma resource show qp | awk '/type RC/ { print $2 }' | sort | uniq -c | xargs
    touch stop; wait $!)sh");
  EXPECT_THAT(
      lines_of(outcome.out),
      ElementsAre(on_verbs, "sweep done", on_verbs, "sweep done", HasSubstr("through rxe0:1, rxe1:1"),
                  MatchesRegex("rondo: some pairs of ranks use TCP: on h., no packet gets from rxe.:1 to h. and back"),
                  "2 rxe0/1 2 rxe1/1"))
      << outcome;
}

TEST_F(Verbs, LongMessagesSurviveForksAndNewPagesAtOldAddresses) {
  const Outcome outcome = run_on_rxe(R"sh(
    # The first is longer than the port's largest message.
    for action in 'remapping 2300000' 'forking 500000' 'repeating 100'; do
      before=$(counter rdma_sends)
      # Rondo's buffers and the probe take two registrations, which leaves one for a pinned buffer.
      [[ $action = repeating* ]] && fault="-x LD_PRELOAD=$faulty -x REFUSE_REGISTRATION=4"
      rondo run -n 2 --transport verbs $fault transfer_probe $action
      (( $(counter rdma_sends) - before < 500 )) || echo it was copied
    done)sh");
  EXPECT_THAT(lines_of(outcome.out), ElementsAre("remapping done", "forking done", "repeating done")) << outcome;
}

TEST_F(Verbs, RegionIsRegisteredOnceForAllReadsAndWrites) {
  const Outcome outcome = run_on_rxe(R"sh(
    # Each rank also registers Rondo's own buffers and the probe of the path.
    rondo run -n 2 --transport verbs -x LD_PRELOAD=$faulty -x COUNT_REGISTRATIONS=1 transfer_probe regions 40 2>&1 |
      sort | uniq -c | xargs
    rondo run -n 2 --transport verbs transfer_probe putting 200000)sh");
  EXPECT_THAT(lines_of(outcome.out),
              ElementsAre("1 regions done 2 registration 1 2 registration 2 2 registration 3", "putting done"))
      << outcome;
}

TEST_F(Verbs, DeviceLeavesTheBufferOfAnAbandonedTransferAlone) {
  const Outcome outcome = run_on_rxe(R"sh(
    for action in 'abandoning 0' 'abandoning 1' 'abandoning_send 0' 'abandoning_send 1'; do
      rondo run -n 2 --transport verbs -x LD_PRELOAD=$faulty -x HOLD_TRANSFER_BY=held transfer_probe $action 2>&1 |
        grep failed
    done)sh");
  const auto gave_up = [](const char* rank) { return AllOf(HasSubstr(rank), HasSubstr("gave up halfway")); };
  EXPECT_THAT(lines_of(outcome.out),
              ElementsAre(gave_up("rank 1"), gave_up("rank 1"), gave_up("rank 0"), gave_up("rank 0")))
      << outcome;
}

TEST_F(Verbs, LastingRegistrationsAreBoundedAndAnIdleQueuePairOutlivesAnAbort) {
  const Outcome outcome = run_on_rxe(R"sh(
    ulimit -l unlimited
    rondo run -n 2 --transport verbs --locked-memory 16M transfer_probe keeping_regions 6
    rondo run -n 2 --transport verbs transfer_probe abandoning_later 100000 2>/dev/null)sh");
  // Of its 8 MiB, each rank needs 2.6 for its queues, and keeps the two regions that fit in half of the rest.
  EXPECT_THAT(lines_of(outcome.out), ElementsAre("9 MiB locked", "keeping_regions done", "2 queue pairs")) << outcome;
}

TEST_F(Verbs, DeadPeerIsAnErrorWithAName) {
  // Without its address the device cannot send. The agents talk over loopback and see nothing wrong.
  const Outcome outcome = run_on_rxe(R"sh(
    rondo run --host h1,h2 --transport verbs --host-timeout 3 cluster_probe chatter > out &
    await 2 chattering out
    ip address del 10.77.0.1/24 dev dummy0
    wait $!; echo status $?

    # Now the peer stops answering, when all that is still to be sent is the last rank's part in finalising.
    ip address add 10.77.0.1/24 dev dummy0
    rondo run --host h1,h2 --transport verbs --host-timeout 3 --timeout 100 -x PATH sh -c "
      [ \$RONDO_RANK = 1 ] && export LD_PRELOAD=$faulty GO_DEAF_ON=deafen; exec transfer_probe linger" > out &
    await 1 lingering out
    sleep 2; touch deafen
    while [[ -e deafen ]]; do sleep 0.1; done
    touch stop
    wait $!; echo status $?)sh");
  EXPECT_EQ(count_of("status 1\n", outcome.out), 2) << outcome;
  EXPECT_THAT(outcome.out, ContainsRegex("the connection to rank . on h. broke: local QP operation error"));
  EXPECT_THAT(outcome.out, HasSubstr("the connection to rank 1 on h2 broke: transport retry counter exceeded"));
}

TEST_F(Verbs, SixtyThreeRanksFloodOneThatComputesAndAllArrives) {
  const Outcome outcome = run_on_rxe("crowded_job -n 64 transfer_probe flood 30");
  EXPECT_THAT(lines_of(outcome.out), ElementsAre("flood done")) << outcome;
}

TEST_F(Verbs, ReceiverThatIsStoppedIsWaitedForWithoutEnd) {
  const Outcome outcome = run_on_rxe(R"sh(
    rondo run -n 2 --transport verbs --host-timeout 3 -x PATH sh -c '
      [ $RONDO_RANK = 0 ] && echo $$ > receiver; exec transfer_probe trickle' > out &
    await 1 trickling out
    kill -STOP $(< receiver); sleep 12; kill -CONT $(< receiver)
    wait $!; tail -1 out
    (( $(counter rcvd_rnr_err) > 0 )) && echo the receiver ran out of buffers)sh");
  EXPECT_THAT(lines_of(outcome.out), ElementsAre("trickle done", "the receiver ran out of buffers")) << outcome;
}

TEST_F(Verbs, AllToAllStallHappensAtNoEagerLimit) {
  const Outcome outcome = run_on_rxe(R"sh(
    for job in '24 0' '36 1024' '24 65536'; do
      crowded_job -n ${job% *} --eager-limit ${job#* } transfer_probe sweep 2048
    done)sh");
  EXPECT_THAT(lines_of(outcome.out), ElementsAre("sweep done", "sweep done", "sweep done")) << outcome;
}

using WithoutVerbs = JobTest;

TEST_F(WithoutVerbs, AllToAllStallHappensNeitherOnSharedMemoryNorOnTcp) {
  for (const std::string_view transport : {"shm", "tcp"}) {
    const Outcome job = run(fmt::format("rondo run -n 256 --transport {} transfer_probe sweep 2048", transport));
    EXPECT_EQ(job.out, "sweep done\n") << job;
  }
}

TEST_F(WithoutVerbs, ProgramsDoNotLinkLibibverbs) {
  EXPECT_THAT(run("ldd $(command -v rondo transfer_probe)").out, AllOf(HasSubstr("libc.so"), Not(HasSubstr("verbs"))));
}

}  // namespace
}  // namespace rondo::test
