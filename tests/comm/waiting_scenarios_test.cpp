// Whole jobs on a busy or rationed machine. They are judged by CPU time, which other load hardly changes, and each is
// also run with the way of waiting that causes the failure.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>
#include <sched.h>

#include "tests/support/shell.hpp"

namespace rondo::test {
namespace {

double number_from(const std::string& script) {
  const Outcome outcome = Shell().run("set -e\n" + script);
  EXPECT_EQ(outcome.status, 0) << outcome;
  return std::stod(outcome.out);
}

/// The first CPUs that this process may use, as a list for taskset.
std::string first_cpus(std::size_t count) {
  cpu_set_t allowed;
  sched_getaffinity(0, sizeof allowed, &allowed);
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE && cpus.size() < count; ++cpu) {
    if (CPU_ISSET(cpu, &allowed)) cpus.push_back(cpu);
  }
  return fmt::format("{}", fmt::join(cpus, ","));
}

TEST(Scenario, RankThatWaitsThreeSecondsUsesUnderTwoPercentOfACore) {
  EXPECT_LT(number_from("rondo run -n 2 unbalanced 1 0 3000000"), 0.02 * 3e6);
}

TEST(Scenario, SixteenRanksOnTwoCoresDoNotBurnEachOthersTime) {
  const auto waiting = [](std::string_view options, int rounds) {
    return number_from(
        fmt::format("taskset -c {} rondo run -n 16 {} unbalanced {} 0 0", first_cpus(2), options, rounds));
  };
  EXPECT_LT(waiting("", 2'000), waiting("--wait spin", 20) / 10);
}

TEST(Scenario, TwoRanksMovedOntoOneCoreBehindTheLaunchersBackTakeTurns) {
  const auto waiting = [](std::string_view options, int rounds) {
    return number_from(
        fmt::format("rondo run -n 2 {} taskset -c {} unbalanced {} 0 0", options, first_cpus(1), rounds));
  };
  EXPECT_LT(waiting("", 20'000), waiting("--wait spin", 100) / 30);
}

TEST(Scenario, UnrelatedBusyProcessDoesNotGetATimeSliceForEveryWait) {
  // Prints the busy process's CPU time for each round.
  const auto lost = [](std::string_view options, int rounds) {
    return number_from(fmt::format(R"(
      taskset -c {0} bash -c 'while ((SECONDS < 100)); do :; done' & busy=$!
      trap 'kill $busy' EXIT
      taskset -c {0} rondo run -n 4 {1} unbalanced {2} 0 0 >/dev/null
      awk '{{ print ($14 + $15) / {2} }}' /proc/$busy/stat)",
                                   first_cpus(1), options, rounds));
  };
  EXPECT_LT(lost("", 20'000), lost("--wait yield", 1'000) / 5);
}

TEST(Scenario, WaitersSleepUnderAQuotaOfOneCore) {
  // Moves the shell into a new group, beside or below its own, which it leaves and removes when it ends.
  const std::string enter_group = R"(
    if [[ -e /sys/fs/cgroup/cpu/cpu.cfs_quota_us ]]; then
      home=/sys/fs/cgroup/cpu$(awk -F: '$2 ~ /(^|,)cpu(,|$)/ { print $3 }' /proc/self/cgroup)
      group=$home/rondo-test-$$ limit=cpu.cfs_quota_us
    else
      home=/sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)
      group=${home%/*}/rondo-test-$$ limit=cpu.max
    fi
    mkdir "$group"
    trap 'echo $$ >"$home/cgroup.procs"; rmdir "$group"' EXIT
    echo 100000 >"$group/$limit"
    echo $$ >"$group/cgroup.procs"
  )";
  if (first_cpus(2) == first_cpus(1)) GTEST_SKIP() << "needs two CPUs";
  if (const Outcome tried = Shell().run("set -e\n" + enter_group); tried.status != 0) {
    GTEST_SKIP() << "cannot make a cgroup: " << tried.err;
  }
  // Rank 0 computes for 1,500 us a round, which is less than an unrationed waiter would go on yielding.
  EXPECT_LT(number_from(enter_group + "rondo run -n 2 unbalanced 300 1500 0"), 300);
}

}  // namespace
}  // namespace rondo::test
