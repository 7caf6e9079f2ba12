#include "tests/support/bed_test.hpp"

namespace rondo::test {
namespace {

using testing::EndsWith;

/// A finding's first line, any evidence, and its remedy.
auto has_finding(std::string_view opening, std::string_view evidence, std::string_view remedy) {
  return ContainsRegex(fmt::format("\n{}([^\n]|\n )*{}([^\n]|\n )*\n  remedy: [^\n]*{}", opening, evidence, remedy));
}

class Doctor : public BedTest {};

TEST_F(Doctor, ExaminesThisMachineWithoutAPort) {
  // With one port to give out, of which ranks on TCP would need two.
  const Outcome doctor = run_in_bed(1, "rondo doctor --transport tcp --ports 5000-5000; echo $?; uname -r; ulimit -Hn");
  const std::vector<std::string> lines = lines_of(doctor.out);
  ASSERT_GT(lines.size(), 3) << doctor;
  EXPECT_EQ(lines.end()[-3], "0") << doctor;
  EXPECT_THAT(doctor.out, AllOf(HasSubstr("\nctl\n"), HasSubstr("Linux " + lines.end()[-2]),
                                ContainsRegex("open files +" + lines.back() + "; a rank needs 97\n"),
                                HasSubstr("ctl: 10.80.0.254\n"), ContainsRegex("crash reports +name functions"),
                                Not(HasSubstr(" over "))));
}

TEST_F(Doctor, FoldsEqualNodesAndCoversThemWithARing) {
  const Outcome doctor = run_in_bed(5, "rondo doctor h1 'h[2-3]' --transport shm,tcp h4,h5");
  EXPECT_EQ(doctor.status, 0) << doctor;
  EXPECT_EQ(count_of("kernel", doctor.out), 1) << doctor;
  EXPECT_THAT(doctor.out, AllOf(HasSubstr("\nh[1-5]\n"), HasSubstr("h4: 10.80.0.4\n"), HasSubstr("5 links over tcp")));
  for (int host = 1; host <= 5; ++host)
    EXPECT_THAT(doctor.out, ContainsRegex(fmt::format("h{} to h{} +[0-9.]+ us", host, host % 5 + 1)));
}

TEST_F(Doctor, ExaminesTheAllocationItIsInAndWarnsOfAShareThatRanksCannotUse) {
  const Outcome doctor = run_in_bed(2, "LSB_JOBID=1 LSB_MCPU_HOSTS='h1 1 h2 4000' on h1 env -u RONDO_RSH rondo doctor");
  EXPECT_EQ(doctor.status, 0) << doctor;
  EXPECT_THAT(doctor.out,
              AllOf(HasSubstr("h1 to h2"), HasSubstr("h2: 10.80.0.2\n"),
                    ContainsRegex("scheduler +LSF\n +agents start by +blaunch\n +variable +LSB_MCPU_HOSTS=h1 1"),
                    has_finding("warning: h2: ", "the job has 4000 CPUs here", "script"),
                    Not(ContainsRegex("warning: h1: the job has"))));
}

TEST_F(Doctor, SaysWhichVariablesItIgnoresAndWhatTheJobHasOfAHost) {
  const Outcome doctor = run_in_bed(1, R"sh(
    echo ctl > nodes
    PBS_JOBID=1 PBS_NODEFILE=nodes NCPUS=1 OMP_NUM_THREADS=1 SLURM_STEP_NUM_TASKS=1 CUDA_VISIBLE_DEVICES=2,3 rondo doctor)sh");
  EXPECT_THAT(doctor.out,
              AllOf(ContainsRegex("ignored +SLURM_STEP_"), ContainsRegex("ignored +OMP_NUM_THREADS"),
                    ContainsRegex("GPUs +CUDA_VISIBLE_DEVICES=2,3\n"), ContainsRegex("job's cores +1[,\n]")))
      << doctor;
}

TEST_F(Doctor, KeepsWithinANarrowRangeOfPorts) {
  const Outcome doctor = run_in_bed(4, "rondo doctor --ports 5000-5001 ctl 'h[1-4]'");
  EXPECT_EQ(doctor.status, 0) << doctor;
}

TEST_F(Doctor, WarnsOfLowLimitsWithoutFailing) {
  write("tight", "#!/bin/sh\n[ $1 = h2 ] && ulimit -n 256; exec bed-rsh \"$@\"");
  const Outcome doctor = run_in_bed(3, R"sh(
    chmod +x tight; on h3 sh -c 'echo 8 >/proc/sys/net/core/somaxconn'
    on h3 sysctl -q net.ipv4.ip_local_port_range='40000 40999'
    rondo doctor --rsh ./tight -n 3000 'h[1-3]')sh");
  EXPECT_EQ(doctor.status, 0) << doctor;
  EXPECT_THAT(doctor.out, AllOf(has_finding("warning: h2: ", "open files", "ulimit -Hn"),
                                has_finding("warning: h3: ", "queue", "somaxconn"),
                                has_finding("warning: h3: ", "too few local ports", "ip_local_port_range"),
                                HasSubstr(" 1000; the ranks need 2001\n"), HasSubstr(" 256; a rank needs 2097\n"),
                                HasSubstr("\nh1\n"), HasSubstr("\nh2\n")));
}

TEST_F(Doctor, WarnsOfAnRdmaDeviceThatLacksItsSoftware) {
  const Outcome doctor = run_in_bed(3, R"sh(
    for host in h1 h2 h3; do on $host mount -t tmpfs none /sys/class; done
    for host in h2 h3; do on $host mkdir -p /sys/class/infiniband/none_0; done
    on h3 mount --bind /dev/null "$(ldconfig -p | sed -n 's/.*libibverbs.so.1 .*=> //p')"
    rondo doctor 'h[1-3]')sh");
  EXPECT_EQ(doctor.status, 0) << doctor;
  EXPECT_THAT(doctor.out, AllOf(has_finding("warning: h2: ", "libibverbs finds none", "provider"),
                                has_finding("warning: h3: ", "cannot load libibverbs", "rdma-core"),
                                HasSubstr("no device"), HasSubstr("3 links over tcp")));
}

TEST_F(Doctor, FaultsAMissingFolderUnlessTheJobIsShipped) {
  const Outcome doctor = run_in_bed(2, R"sh(
    mkdir -p outer/inner; on h2 mount -t tmpfs none outer; cd outer/inner
    rondo doctor h1 h2; echo status $?
    rondo doctor --wdir absent h1 | grep -c 'fault: .* folder .*absent'
    rondo doctor --ship h1 h2 >/dev/null; echo shipped $?)sh");
  EXPECT_THAT(doctor.out, AllOf(has_finding("fault: h2: ", "outer/inner", "--ship"), HasSubstr("2 links over"),
                                EndsWith("status 1\n1\nshipped 0\n")))
      << doctor;
}

TEST_F(Doctor, NamesEachBrokenHostAndStillExaminesTheRest) {
  write("older", fmt::format("#!/bin/sh\nsed 's/ [0-9.]* / 0.0.7 /' | '{}/real' \"$@\"", folder().string()));
  const Outcome doctor = run_in_bed(5, R"sh(
    rondo=$(command -v rondo); chmod +x older; cp $rondo real
    on h2 mount -t tmpfs none ${rondo%/*}
    on h3 mount --bind older $rondo
    on h4 ip route add prohibit 10.80.0.254
    rondo doctor --start-timeout 8 'h[1-6]')sh");
  EXPECT_EQ(doctor.status, 1);
  EXPECT_THAT(doctor.out, AllOf(has_finding("fault: h2: ", "status 127", "install rondo"),
                                has_finding("fault: h3: ", "0.0.7", "same version"),
                                has_finding("fault: h4: ", "cannot reach the launcher", "--ports"),
                                has_finding("fault: h6: ", "no host h6", "--rsh"), HasSubstr("\nh1, h5\n"),
                                HasSubstr("h1 to h5"), HasSubstr("\n4 faults, ")));
}

TEST_F(Doctor, NamesAPairThatAFirewallParts) {
  const Outcome doctor = run_in_bed(3, R"sh(
    on h2 ip route add prohibit 10.80.0.3; on h3 ip route add prohibit 10.80.0.2
    rondo doctor --connect-timeout 1 'h[1-3]')sh");
  EXPECT_EQ(doctor.status, 1);
  EXPECT_THAT(doctor.out, AllOf(has_finding("fault: h2 to h3: ", "cannot reach", "--ports"), HasSubstr("2 links over"),
                                HasSubstr("\n1 fault, ")));
}

TEST_F(Doctor, ShowsNoSecret) {
  write("spy", "#!/bin/sh\ntee -a contacts | bed-rsh \"$@\"");
  const Outcome doctor = run_in_bed(2, R"sh(
    chmod +x spy; rondo doctor --rsh ./spy h1 h2 h3 &>report
    cut -d' ' -f3 contacts | grep -c .; grep -ciE '[0-9a-f]{32}' report)sh");
  EXPECT_THAT(lines_of(doctor.out), ElementsAre(Not("0"), "0")) << doctor;
}

TEST_F(Doctor, TakesItsLoginsWithItWhenKilled) {
  write("hang", "#!/bin/sh\necho $$ >>pids; exec sleep 60");
  const Outcome doctor = run_in_bed(2, R"sh(
    chmod +x hang; rondo doctor --rsh ./hang h1 h2 >/dev/null & await 2 . pids; kill -KILL $!
    while ps -p "$(paste -sd, pids)" >/dev/null && ((SECONDS < 20)); do sleep 0.01; done
    wc -l <pids; ps -o comm= -p "$(paste -sd, pids)")sh");
  EXPECT_EQ(doctor.out, "2\n") << doctor;
}

class DoctorOverSsh : public BedTest {
 protected:
  DoctorOverSsh() : BedTest("ssh") {}
};

TEST_F(DoctorOverSsh, TellsTheWaysInWhichALoginFailsApart) {
  write("hosts", "h1\nh2\nstranger@h3\nh4 port=2222\n");
  const Outcome doctor = run_in_bed(4, "sed -i 's/^[^ ]*/h1,h3/' $BED/known_hosts; rondo doctor --hostfile hosts");
  EXPECT_EQ(doctor.status, 1);
  EXPECT_THAT(doctor.out, AllOf(HasSubstr("h1: 10.80.0.1\n"),
                                has_finding("fault: h2: ", "Host key verification failed", "accept the host's key"),
                                has_finding("fault: h3: ", "Permission denied", "ssh-copy-id"),
                                has_finding("fault: h4: ", "Connection refused", "sshd")));
}

class DoctorUnderSlurm : public BedTest {
 protected:
  DoctorUnderSlurm() : BedTest("slurm") {}
};

TEST_F(DoctorUnderSlurm, ExaminesEveryHostOfTheJob) {
  const Outcome doctor = run_in_bed(3, "salloc --quiet -N3 -n3 rondo doctor");
  EXPECT_EQ(doctor.status, 0) << doctor;
  EXPECT_THAT(doctor.out, AllOf(HasSubstr("h3: 10.80.0.3\n"), HasSubstr("3 links over tcp")));
}

}  // namespace
}  // namespace rondo::test
