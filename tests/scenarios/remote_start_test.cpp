#include "tests/scenarios/ways_to_start.hpp"

namespace rondo::test {
namespace {

void expect_one_message(const Outcome& job) {
  EXPECT_EQ(job.status, 1) << job;
  EXPECT_EQ(job.out, "");
  EXPECT_THAT(job.err, StartsWith("rondo: "));
  EXPECT_EQ(count_of("\nrondo: ", job.err), 0) << job;
}

class AnyStart : public EachWayTest {};

TEST_P(AnyStart, MakesOneJobOfThreeHosts) {
  const Outcome job = run_on_three_hosts("start cpi 2>&1");
  EXPECT_EQ(job.status, 0) << job;
  EXPECT_THAT(lines_of(job.out),
              UnorderedElementsAre(StartsWith("rondo: 4 ranks on 3 nodes, with "), "rank 0 of 4 is on h1",
                                   "rank 1 of 4 is on h1", "rank 2 of 4 is on h2", "rank 3 of 4 is on h3",
                                   "pi is approximately 3.141592653590"));
}

TEST_P(AnyStart, ShowsTheSecretInNoCommandLineOrEnvironment) {
  const Outcome job = run_on_three_hosts(R"sh(
    # The `rondo` of h2 copies its contact. The last 80 digits of that are the secret and a double.
    cp "$(command -v rondo)" real
    printf '#!/bin/sh\nhead -1 | tee %s/contact | %s/real "$@"\n' "$PWD" "$PWD" >spy
    chmod +x spy
    on h2 mount --bind spy "$(command -v rondo)"
    start cluster_probe chatter >out &
    until [[ -s contact && $(cat out $BED/job.log 2>/dev/null) ]] || ((SECONDS > 30)); do sleep 0.05; done
    cat /proc/[0-9]*/{cmdline,environ} >seen 2>/dev/null
    touch stop; wait $!
    secret=$(grep -oE '[0-9A-F]{80}$' contact | cut -c1-64)
    echo "${#secret}"
    grep -aciE 'remote-agent|adopt' seen
    grep -aci "$secret" seen
    od -An -v -tx1 seen | tr -d ' \n' | grep -ci "$secret")sh");
  EXPECT_THAT(lines_of(job.out), ElementsAre("64", Not("0"), "0", "0")) << job;
}

INSTANTIATE_TEST_SUITE_P(RondoRun, AnyStart, testing::ValuesIn(ways_through_rondo_run), EachWayTest::name_of);
INSTANTIATE_TEST_SUITE_P(PlainSrun, AnyStart, testing::ValuesIn(ways_through_plain_srun), EachWayTest::name_of);

class RemoteRanks : public EachWayTest {};

TEST_P(RemoteRanks, GetFolderVariablesAndArgumentsExactly) {
  const Outcome job = run_on_three_hosts(R"sh(
    odd='it'\''s  "$HOME" `a` \ *;'
    mkdir "$odd" && cd "$odd" && cp "$(command -v rondo)" . && PATH=$PWD:$PATH
    export KEPT=$odd
    start -x KEPT -x "SET=$odd" sh -c 'printf "<%s>" "$(basename "$(pwd -P)")" "$KEPT" "$SET" "$@"; echo' sh "$odd" '')sh");
  const std::string line = fmt::format("<{0}><{0}><{0}><{0}><>", R"(it's  "$HOME" `a` \ *;)");
  EXPECT_THAT(lines_of(job.out), ElementsAre(line, line, line, line)) << job;
}

TEST_P(RemoteRanks, AreLostWithTheirAgentWhichIsNamed) {
  const Outcome job =
      run_on_three_hosts(R"sh(start sh -c '[ $RONDO_RANK = 3 ] && kill -KILL $PPID; exec sleep 60' 2>&1)sh");
  EXPECT_THAT(job.out, AllOf(StartsWith("rondo: the agent on h3 died"), HasSubstr("\n  rondo died of SIGKILL")));
}

TEST_P(RemoteRanks, GetTheirGraceIfAnAgentIsToldToEnd) {
  const Outcome job = run_on_three_hosts(R"sh(
    start --grace 10 sh -c '
      exec 2>/dev/null; trap "sleep 1; echo saved; exit" TERM; echo >>ready
      if [ $RONDO_RANK = 3 ]; then until [ $(wc -l <ready) = 4 ]; do sleep 0.01; done; kill $PPID; fi
      while :; do sleep 0.05; done' 2>&1)sh");
  EXPECT_EQ(job.status, 143) << job;
  EXPECT_THAT(lines_of(job.out), ElementsAre("saved", "saved", "saved", "saved",
                                             "rondo: the job was stopped by SIGTERM, which the agent on h3 got"));
}

INSTANTIATE_TEST_SUITE_P(, RemoteRanks, testing::ValuesIn(ways_through_rondo_run), EachWayTest::name_of);

class DarkHost : public EachWayTest {};

TEST_P(DarkHost, IsNamedWithin15SecondsByDefault) {
  const Outcome job = run_on_three_hosts(R"sh(
    start cluster_probe chatter >out & await 4 chattering out
    ip link set to-h2 nomaster; since=$(date +%s%3N)
    wait $!; echo $? $(($(date +%s%3N) - since < 15000)))sh");
  EXPECT_EQ(job.out, "1 1\n") << job;
  EXPECT_THAT(job.err, HasSubstr("rondo: h2 has gone dark"));
}

INSTANTIATE_TEST_SUITE_P(, DarkHost, testing::ValuesIn(ways_named({"rsh", "ssh", "salloc"})), EachWayTest::name_of);

class TasksOfSrun : public EachWayTest {
 protected:
  void expect_one_report(std::string_view script, int status, const std::string& report) const {
    const Outcome job = run_on_three_hosts(script);
    EXPECT_EQ(job.status, status) << job;
    EXPECT_THAT(job.err, ContainsRegex("rondo: " + report));
    EXPECT_EQ(count_of("rondo: ", job.err) - count_of("rondo: 4 ranks on 3 nodes", job.err), 1) << job;
  }
};

TEST_P(TasksOfSrun, ReportTheFirstFailureOnce) {
  expect_one_report("ulimit -c 0; start probe crash 2", 139, "rank 2 on h2 .* died of SIGSEGV in step 212");
  expect_one_report("start probe throw 0", 1, "rank 0 on h1 .* the solver diverged");
  expect_one_report("start probe exit 3 0", 1, "rank 3 on h3 .* without finalising");
}

TEST_P(TasksOfSrun, ReportARefusalOnce) {
  expect_one_report("RONDO_WAIT=spinn start probe", 2, "environment: RONDO_WAIT = spinn");
  expect_one_report("RONDO_PORTS=5000-5001 start probe", 2, "h1 needs 3 ports");
}

TEST_P(TasksOfSrun, TakeOptionsFromTheirDeck) {
  write("walled.inp", "[comm]\nports = 5000-5001\n");
  expect_one_report("start cpi walled.inp", 2, "h1 needs 3 ports");
  expect_one_report("start cpi walled.inp comm.wait=spinn", 2, "command line: comm.wait = spinn");
}

TEST_P(TasksOfSrun, EndIfAnAgentCannotCall) {
  const Outcome job = run_on_three_hosts(R"sh(
    on h2 nft 'table ip wall { chain out { type filter hook output priority 0; tcp dport 5000-5009 drop; }; }'
    RONDO_PORTS=5000-5009 RONDO_START_TIMEOUT=6 start cpi)sh");
  EXPECT_EQ(job.status, 1) << job;
  EXPECT_THAT(job.err, AllOf(HasSubstr("h2 cannot reach the launcher on h1"), HasSubstr("cannot start on h2")));
}

TEST_P(TasksOfSrun, SayThatTheyWaitForOneThatHasNotInitialised) {
  const Outcome job = run_on_three_hosts(R"sh(
    start sh -c '[ $SLURM_PROCID != 2 ] || until [ -e go ]; do sleep 0.1; done; exec cpi' 2>err &
    until grep -qs 'has not initialised Rondo after 10 s' err || ((SECONDS > 30)); do sleep 0.1; done
    touch go; wait $!)sh");
  EXPECT_EQ(job.status, 0) << job;
  EXPECT_THAT(read("err"), HasSubstr("has not initialised Rondo after 10 s"));
}

TEST_P(TasksOfSrun, SpawnOnTheHostsOfTheirStep) {
  const Outcome job = run_on_three_hosts("start cluster_probe family 2 h3,h1");
  EXPECT_EQ(job.status, 0) << job;
  EXPECT_THAT(job.out, AllOf(HasSubstr("child 0/2 on h3: 4 0"), HasSubstr("child 1/2 on h1: 5 1")));
}

INSTANTIATE_TEST_SUITE_P(, TasksOfSrun, testing::ValuesIn(ways_through_plain_srun), EachWayTest::name_of);

/// The `rondo` of h2 is not what it should be.
class BrokenRemoteRondo : public EachWayTest {
 protected:
  Outcome run_with_impostor(std::string_view script, std::string_view options = "") const {
    write("impostor", fmt::format("#!/bin/sh\ncd '{}'\n{}\n", folder().string(), script));
    return run_on_three_hosts(fmt::format(R"sh(
      chmod +x impostor; cp "$(command -v rondo)" real
      on h2 mount --bind impostor "$(command -v rondo)"
      start {} cpi)sh",
                                          options));
  }

  static constexpr std::string_view opening = "rondo: cannot start on h2, while waiting for its agent to call: ";
};

TEST_P(BrokenRemoteRondo, IsMissing) {
  const Outcome job =
      run_on_three_hosts(R"sh(on h2 mount -t tmpfs none "$(dirname "$(command -v rondo)")"; start cpi)sh");
  expect_one_message(job);
  EXPECT_THAT(job.err, AllOf(StartsWith(fmt::format("{}rondo exited with status 127", opening)), HasSubstr("--ship"),
                             HasSubstr("/rondo: ")));
}

TEST_P(BrokenRemoteRondo, IsOfAnotherVersion) {
  const Outcome job = run_with_impostor(R"sh(sed 's/ [0-9.]* / 0.0.7 /' | ./real "$@")sh");
  expect_one_message(job);
  EXPECT_THAT(job.err, AllOf(StartsWith(std::string(opening)),
                             ContainsRegex("this is Rondo [0-9.]+, and the launcher is 0.0.7")));
}

TEST_P(BrokenRemoteRondo, Crashes) {
  const Outcome job = run_with_impostor("printf 'last words' >&2; ulimit -c 0; kill -SEGV $$");
  expect_one_message(job);
  EXPECT_THAT(job.err,
              AllOf(StartsWith(fmt::format("{}rondo died of SIGSEGV\n", opening)), HasSubstr("\n  | last words")));
}

TEST_P(BrokenRemoteRondo, Stops) {
  const Outcome job = run_with_impostor("echo loading; kill -STOP $$", "--start-timeout 4");
  expect_one_message(job);
  EXPECT_THAT(job.err, AllOf(StartsWith(fmt::format("{}no answer in 4 s", opening)), HasSubstr("\n  | loading")));
}

INSTANTIATE_TEST_SUITE_P(, BrokenRemoteRondo, testing::ValuesIn(ways_named({"rsh", "ssh", "salloc"})),
                         EachWayTest::name_of);

class Logins : public BedTest {};

TEST_F(Logins, MayPrintAnything) {
  write("noisy", "#!/bin/sh\necho Welcome; head -c 200000 /dev/urandom; printf 'no newline'; exec bed-rsh \"$@\"");
  const Outcome job = run_in_bed(2, "chmod +x noisy; rondo run --rsh ./noisy --host h1,h2 hostname");
  EXPECT_THAT(lines_of(job.out), UnorderedElementsAre("h1", "h2")) << job;
  EXPECT_EQ(job.err, "");
}

TEST_F(Logins, LeaveStandardInputToRankZero) {
  EXPECT_EQ(run_in_bed(2, "echo typed | rondo run --host h1,h2 cat").out, "typed\n");
}

TEST_F(Logins, NameACommandThatIsMissing) {
  const Outcome job = run_in_bed(1, "rondo run --rsh no-such-rsh --host h1 hostname");
  expect_one_message(job);
  EXPECT_THAT(job.err, AllOf(HasSubstr("on h1, while logging in"), HasSubstr("cannot run no-such-rsh")));
}

TEST_F(Logins, ThatHangEndWithTheLauncher) {
  write("hang", "#!/bin/sh\necho $$ >>pids; exec sleep 60");
  const Outcome job = run_in_bed(2, R"sh(
    chmod +x hang
    for signal in TERM KILL; do
      : >pids
      rondo run --rsh ./hang --host h1,h2 hostname & await 2 . pids
      kill -$signal $!; wait $!; echo $?
      while ps -p "$(paste -sd, pids)" >/dev/null && ((SECONDS < 20)); do sleep 0.01; done
      ps -o comm= -p "$(paste -sd, pids)"
    done)sh");
  EXPECT_EQ(job.out, "143\n137\n") << job;
}

TEST_F(Logins, ExplainAFirewallInFrontOfTheLauncher) {
  const Outcome job = run_in_bed(1, R"sh(
    on h1 ip route add prohibit 10.80.0.254
    rondo run --start-timeout 6 --host h1 hostname)sh");
  expect_one_message(job);
  EXPECT_THAT(job.err, AllOf(HasSubstr("h1 cannot reach the launcher on ctl"), HasSubstr("10.80.0.254 port"),
                             HasSubstr("--ports")));
}

TEST_F(Logins, LastWordsFollowOnlyTheReportOfTheirOwnHost) {
  const Outcome job = run_in_bed(1, R"sh(
    rondo run --host h1 --timeout 3 sh -c 'trap "kill -KILL $PPID" TERM; sleep 60 & wait')sh");
  EXPECT_THAT(job.err, testing::EndsWith("\nrondo: the job was stopped at its timeout of 3 s\n"));
}

class Ssh : public BedTest {
 protected:
  Ssh() : BedTest("ssh") {}
};

TEST_F(Ssh, RefusesAnUnknownHostKeyInItsOwnWordsAndWithoutAPrompt) {
  const Outcome job = run_in_bed(2, R"sh(
    sed -i 's/^[^ ]*/h1/' $BED/known_hosts
    printf '#!/bin/sh\ntouch asked; echo yes\n' >askpass; chmod +x askpass
    SSH_ASKPASS=$PWD/askpass SSH_ASKPASS_REQUIRE=force rondo run --host h1,h2 hostname)sh");
  expect_one_message(job);
  EXPECT_EQ(job.err,
            "rondo: cannot start on h2, while logging in with ssh: ssh exited with status 255\n"
            "  | Host key verification failed.\n");
  EXPECT_FALSE(exists(folder() / "asked"));
}

TEST_F(Ssh, StartsOneTo140HostsThatCannotLogInToEachOther) {
  const Outcome job = run_in_bed(140, R"sh(
    ssh h1 ssh -o BatchMode=yes h2 true 2>/dev/null; echo $?
    ulimit -Sn 64
    for count in 1 33 140; do rondo run --host "h[1-$count]" hostname | sort -u | wc -l; done)sh");
  EXPECT_EQ(job.out, "255\n1\n33\n140\n") << job;
}

TEST_F(Ssh, TriesAgainWhenTheServerIsTooBusy) {
  const Outcome job = run_in_bed(1, R"sh(
    echo 10.80.0.1 h1-{1..8} >>$BED/etc-hosts
    rondo run --host 'h1-[1-8]' hostname | wc -l
    grep -c MaxStartups $BED/sshd-h1.log)sh",
                                 "SSHD_EXTRA='MaxStartups 2'");
  EXPECT_THAT(lines_of(job.out), ElementsAre("8", Not("0"))) << job;
}

TEST_F(Ssh, TakesUserAndPortFromTheHostfile) {
  write("hosts", "root@h1:1 port=2222\n");
  write("strangers", "stranger@h1:1 port=2222\n");
  const Outcome job = run_in_bed(1, "rondo run --hostfile hosts hostname; rondo run --hostfile strangers hostname",
                                 "SSHD_EXTRA='Port 2222'");
  EXPECT_EQ(job.out, "h1\n") << job;
  EXPECT_THAT(job.err, HasSubstr("stranger@h1: Permission denied"));
}

class Slurm : public BedTest {
 protected:
  Slurm() : BedTest("slurm") {}
};

TEST_F(Slurm, TasksWithoutPmiNameTheRightCommand) {
  const Outcome job = run_in_bed(2, "srun -n 4 cpi");
  EXPECT_EQ(job.status, 2);
  EXPECT_EQ(job.out, "");
  EXPECT_THAT(job.err, HasSubstr("srun --mpi=pmi2 -n 4"));
}

TEST_F(Slurm, TasksWithoutLibpmixNamePmi2) {
  const Outcome job = run_in_bed(1, R"sh(
    srun -n 2 --mpi=pmix unshare --mount sh -c '
      mount --bind /dev/null "$(ldconfig -p | sed -n "s/.*libpmix.so.2 .*=> //p")" && exec cpi')sh");
  EXPECT_NE(job.status, 0);
  EXPECT_THAT(job.err, AllOf(HasSubstr("libpmix"), HasSubstr("srun --mpi=pmi2")));
}

TEST_F(Slurm, PmiCarriesALongLauncherContact) {
  const Outcome job = run_in_bed(2, R"sh(
    for i in {1..100}; do echo address add 10.81.$i.1/24 dev eth0; done | on h1 ip -batch -
    for pmi in pmi2 pmix; do srun -N2 --mpi=$pmi cpi | grep -c '^pi is'; done)sh");
  EXPECT_EQ(job.out, "1\n1\n") << job;
}

TEST_F(Slurm, ASpawnGetsAStepOfItsOwn) {
  const Outcome job = run_in_bed(3, "salloc --quiet -N3 -n3 --mem=1 rondo run -n 1 cluster_probe family 2 h2,h3");
  EXPECT_THAT(job.out, AllOf(HasSubstr("parent 0/1 on h1"), HasSubstr("child 0/2 on h2"), HasSubstr("child 1/2 on h3")))
      << job;
}

TEST_F(Slurm, SignalsForTheRanksEndNoAgent) {
  write("job", R"sh(#!/bin/sh
    rondo run sh -c 'trap "" USR1 USR2; echo up; until [ -e go ]; do sleep 0.01; done'; echo status $?)sh");
  const Outcome job = run_in_bed(3, R"sh(
    id=$(sbatch --parsable -N3 -n3 -o log job); await 3 up log
    scancel --signal=USR1 $id; scancel --signal=USR2 $id
    sleep 1; touch go; await 1 status log; cat log)sh");
  EXPECT_EQ(job.out, "up\nup\nup\nstatus 0\n") << job;
}

TEST_F(Slurm, TheSitesKillOnBadExitDoesNotHideWhichAgentWasLost) {
  const Outcome job = run_in_bed(3, R"sh(
    salloc --quiet -N3 -n3 rondo run sh -c '
      trap "echo told; exit" TERM; echo >>ready
      if [ $RONDO_RANK = 1 ]; then until [ $(wc -l <ready) = 3 ]; do sleep 0.01; done; kill -KILL $PPID; fi
      sleep 60 & wait')sh",
                                 "SLURM_EXTRA=KillOnBadExit=1");
  EXPECT_EQ(job.out, "told\ntold\n");
  EXPECT_THAT(job.err, HasSubstr("rondo: the agent on h2 died"));
}

}  // namespace
}  // namespace rondo::test
