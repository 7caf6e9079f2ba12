// A job gets all that its scheduler gave it, and no more.

#include "tests/support/bed_test.hpp"

namespace rondo::test {
namespace {

/// Scripts in a bed can run `./hosts_of_ranks [OPTION...]`, which prints one line.
class SchedulerTest : public BedTest {
 protected:
  explicit SchedulerTest(std::string bed) : BedTest(std::move(bed)) {
    write_program("hosts_of_ranks",
                  R"sh(rondo run "$@" sh -c 'echo $RONDO_RANK $(hostname)' | sort -n | cut -d' ' -f2 | xargs)sh");
  }

  void write_program(const std::string& name, std::string_view script) const {
    write(name, fmt::format("#!/bin/bash\n{}\n", script));
    permissions(folder() / name, std::filesystem::perms::owner_all);
  }
};

class SlurmJob : public SchedulerTest {
 protected:
  SlurmJob() : SchedulerTest("slurm") {
    // `sbatch --wait` would poll too slowly.
    write_program("submit", R"sh(sbatch --quiet -o log "$@" >/dev/null)sh");
    write_program("job", "./hosts_of_ranks; cpi | grep ^rank; echo done");
  }

  static constexpr std::string_view show_log = "; await 1 done log; cat log; rm log";
};

TEST_F(SlurmJob, ThatATaskSubmitsIgnoresThatTasksStep) {
  const std::string lone = fmt::format("srun -n1 ./submit -N2 -n3 job{}", show_log);
  const std::string of_two = fmt::format("srun -N2 sh -c '[ $SLURM_PROCID = 1 ] || ./submit -N2 job'{}", show_log);
  const Outcome job = run_in_bed(2, lone + "\n" + of_two);
  EXPECT_EQ(job.out, "h1 h1 h2\nrank 0 of 1 is on h1\ndone\nh1 h2\nrank 0 of 1 is on h1\ndone\n") << job;
}

TEST_F(SlurmJob, ThatATaskSubmitsIgnoresItsStepWhereSlurmsProcessesAreHidden) {
  write_program("hidden", R"sh(exec unshare --pid --fork --mount-proc "$@")sh");
  write_program(
      "hidden_job",
      "./hidden ./hosts_of_ranks; srun -n2 ./hidden sh -c 'rondo plan 2>&1; true' | grep -c copies; echo done");
  const Outcome job = run_in_bed(2, fmt::format("srun -n1 ./submit -N2 hidden_job{}", show_log));
  EXPECT_EQ(job.out, "h1 h2\n2\ndone\n") << job;
}

TEST_F(SlurmJob, IgnoresTheLaunchersOfTheTaskThatSubmitsIt) {
  write_program("steps", "./hosts_of_ranks; cpi | grep ^rank; srun --mpi=pmi2 cpi 2>&1 | grep ^rank | sort; echo done");
  for (const char* task :
       {"OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=4", "FLUX_TASK_RANK=0 FLUX_JOB_SIZE=1 rondo run -n 1"}) {
    const Outcome job = run_in_bed(2, fmt::format("{} ./submit -N2 steps{}", task, show_log));
    EXPECT_EQ(job.out, "h1 h2\nrank 0 of 1 is on h1\nrank 0 of 2 is on h1\nrank 1 of 2 is on h2\ndone\n")
        << task << job;
  }
}

TEST_F(SlurmJob, ThatATaskAllocatesIgnoresThatTasksStep) {
  const Outcome job = run_in_bed(2, R"sh(
    srun -n2 -c2 sh -c '[ $SLURM_PROCID = 1 ] || salloc --quiet -N2 -n3 ./job')sh");
  EXPECT_EQ(job.out, "h1 h1 h2\nrank 0 of 1 is on h1\ndone\n") << job;
}

TEST_F(SlurmJob, IsIgnoredInAnotherSchedulersJobThatItSubmits) {
  const Outcome job = run_in_bed(3, R"sh(
    srun -N2 bash -c '((SLURM_PROCID)) || export -p >inherited'
    . inherited
    LSB_JOBID=1 LSB_MCPU_HOSTS='h3 1 h1 2' on h3 ./job)sh");
  EXPECT_EQ(job.out, "h3 h1 h1\nrank 0 of 1 is on h3\ndone\n") << job;
}

TEST_F(SlurmJob, GivesAgentsAllItsCpusAndNotThoseOfOneTask) {
  if (run("taskset -c 0,1 nproc").out != "2\n") GTEST_SKIP() << "needs CPUs 0 and 1";
  write_program("job", "rondo run --bind-to none env -u OMP_NUM_THREADS nproc | xargs; echo done");
  // The shell of `srun --pty` is itself bound to the CPU of one task.
  const Outcome job = run_in_bed(2,
                                 fmt::format(R"sh(
    ./submit -N2 -n4 -c1 job{}
    script -qec 'srun -N2 -n4 -c1 --cpu-bind=threads --pty bash -c "[ ! -t 0 ] || ./job >log"' /dev/null >terminal; cat log)sh",
                                             show_log),
                                 "BED_CPUS=2 SLURM_EXTRA=TaskPlugin=task/affinity");
  EXPECT_EQ(job.out, "2 2 2 2\ndone\n2 2 2 2\ndone\n") << job;
}

TEST_F(SlurmJob, GivesAgentsAllItsGpusAndNoOthers) {
  write_program("gpus", "rondo run sh -c 'echo $(hostname):$CUDA_VISIBLE_DEVICES' | sort -u | xargs");
  const Outcome job = run_in_bed(2, R"sh(
    salloc --quiet -N2 --ntasks-per-node=2 --gpus-per-task=1 -c2 ./gpus
    salloc --quiet -N2 -n5 --gpus-per-task=1 ./gpus
    salloc --quiet -N2 --ntasks-per-node=3 --gpus-per-node=3 --gpu-bind=single:1 ./gpus
    on h1 salloc --quiet -N2 --gres=gpu:1 ./gpus
    ./submit -N2 --gpus=8 --wrap './gpus; echo done'; await 1 done log; cat log)sh",
                                 "BED_GPUS=4");
  EXPECT_EQ(job.out, "h1:0,1 h2:0,1\nh1:0,1,2,3 h2:0\nh1:0,1,2 h2:0,1,2\nh1:0 h2:0\nh1:0,1,2,3 h2:0,1,2,3\ndone\n")
      << job;
}

TEST_F(SlurmJob, FillsTheStepOfAShellAndRefusesCopiesThatTheShellStarts) {
  write_program("shell", R"sh([ -t 0 ] || exit 0
    { ./hosts_of_ranks; srun --overlap -n3 rondo run true 2>&1 | grep -c 'has started 3 copies'; } >log)sh");
  const Outcome job = run_in_bed(2, R"sh(
    script -qec 'srun -N2 -n3 --pty ./shell' /dev/null >terminal; cat log
    script -qec 'salloc --quiet -N2 -n3 srun -N1 -n1 --pty --preserve-env sh -c "./hosts_of_ranks >log"' /dev/null >terminal
    cat log)sh");
  EXPECT_EQ(job.out, "h1 h1 h2\n3\nh1 h1 h2\n") << job;
}

TEST_F(SlurmJob, UsesAllComponentsOfAHeterogeneousJob) {
  write_program("outer", "./hosts_of_ranks; salloc --quiet -N2 ./hosts_of_ranks; echo done");
  const Outcome job = run_in_bed(3, fmt::format(R"sh(
    salloc --quiet -N1 -n2 -c2 : -N2 -n2 ./outer
    ./submit -N2 -n2 : -N1 -n3 job{})sh",
                                                show_log));
  EXPECT_EQ(job.out, "h1 h1 h2 h3\nh1 h2\ndone\nh1 h2 h3 h3 h3\nrank 0 of 1 is on h1\ndone\n") << job;
}

class GridEngineJob : public SchedulerTest {
 protected:
  GridEngineJob() : SchedulerTest("gridengine") {}
};

// The three jobs run at once, since Grid Engine takes seconds to start one.
TEST_F(GridEngineJob, FillsItsSlotsThroughQrshOrElseSsh) {
  write_program("ssh", R"sh(echo $5 >>logins; exec bed-rsh "${@:5}")sh");
  write_program("tight", R"sh(./hosts_of_ranks
    rondo run --ship cpi 2>/dev/null | grep ^pi
    rondo run sh -c 'echo $JOB_ID "$1"' sh "it's  \$HOME" | uniq; echo done)sh");
  write_program("others", "./hosts_of_ranks; echo done");
  const Outcome job = run_in_bed(3, R"sh(
    submit() { PATH=$PWD:$PATH qsub -cwd -V -j y "$@" >/dev/null; }
    submit -o tight.log -pe tight 3 -q 'all.q@h[12]' -masterq all.q@h1 tight
    submit -o loose.log -pe loose 2 -q 'all.q@h[23]' -masterq all.q@h2 others
    PE_HOSTFILE=/inherited submit -o serial.log -q all.q@h3 others
    for log in tight loose serial; do await 1 done $log.log; done)sh");
  EXPECT_EQ(without_notices_of_shared_hosts(read("tight.log")),
            "h1 h1 h2\npi is approximately 3.141592653590\n1 it's  $HOME\ndone\n")
      << job;
  EXPECT_EQ(without_notices_of_shared_hosts(read("loose.log")), "h2 h3\ndone\n");
  EXPECT_EQ(without_notices_of_shared_hosts(read("serial.log")), "h3\ndone\n");
  EXPECT_EQ(read("logins"), "h3\n");
}

class PbsJob : public SchedulerTest {
 protected:
  PbsJob() : SchedulerTest("nodes") {}

  Outcome run_in_job(std::string_view script) const {
    write("nodes", "h1\nh2\n");
    return run_in_bed(2, fmt::format(R"sh(
      unset RONDO_RSH
      export PATH=$PWD:$SOURCE/tests/beds/pbs:$PATH PBS_ENVIRONMENT=PBS_BATCH PBS_JOBID=1 PBS_NODEFILE=$PWD/nodes
      {})sh",
                                     script));
  }
};

TEST_F(PbsJob, KeepsTheSecretInNoFileWhileItRunsAndLeavesNothing) {
  const Outcome job = run_in_job(R"sh(
    on h1 rondo run sh -c 'echo up; exec sleep 60' >out & await 2 up out
    stat -c %a .rondo-*; grep -rl rondo-ticket .rondo-* $BED/pbs.log
    kill -KILL $!
    while [[ $(pgrep -x rondo; compgen -G '.rondo-*') ]] && ((SECONDS < 20)); do sleep 0.01; done
    pgrep -lx rondo; compgen -G '.rondo-*'; cat $BED/pbs.log)sh");
  EXPECT_EQ(job.out, "700\n") << job;
}

TEST_F(PbsJob, TurnsToSshWhereTheFolderIsNotShared) {
  write_program("ssh",
                R"sh([ ! -e "$BED/no_ssh" ] || { echo Connection refused; exit 255; }; exec bed-rsh "${@:5}")sh");
  const Outcome job = run_in_job(R"sh(
    on h2 mount -t tmpfs none "$PWD"
    on h1 hosts_of_ranks; on h1 hosts_of_ranks --ship; touch $BED/no_ssh; on h1 rondo run true)sh");
  EXPECT_EQ(job.out, "h1 h2\nh1 h2\n") << job;
  EXPECT_THAT(lines_of(job.err),
              ElementsAre("rondo: cannot start on h2, while logging in with ssh: ssh exited with status 255",
                          "  | Connection refused", "  Before that, pbs_tmrsh exited with status 255",
                          HasSubstr("pbs_tmrsh needs a shared working folder")));
}

class LsfJob : public SchedulerTest {
 protected:
  LsfJob() : SchedulerTest("nodes") {}
};

TEST_F(LsfJob, KeepsOffItsLaunchNodeAndReachesTheOthersBySsh) {
  write_program("ssh", R"sh(echo $5 >>logins; exec bed-rsh "${@:5}")sh");
  const Outcome job = run_in_bed(2, R"sh(
    unset RONDO_RSH
    PATH=$PWD:$PATH LSB_JOBID=1 CSM_ALLOCATION_ID=7 LSB_MCPU_HOSTS='ctl 1 h1 2 h2 1' ./hosts_of_ranks; sort logins)sh");
  EXPECT_EQ(job.out, "h1 h1 h2\nh1\nh2\n") << job;
}

}  // namespace
}  // namespace rondo::test
