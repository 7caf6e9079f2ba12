#include "tests/support/bed_test.hpp"

namespace rondo::test {
namespace {

constexpr std::array transports{"", "--transport tcp"};

std::string probe_command(std::string_view options, std::string_view scenario) {
  return fmt::format(
      "rondo run --timeout 60 {} data_probe probe.scenario={} 'grid.cells=12 12 16' 'grid.hi=1 1 1' time.dt=1 "
      "time.steps=3",
      options, scenario);
}

class DataPlane : public JobTest {
 protected:
  /// Returns the report of a job that has to fail.
  std::string failure_of(std::string_view options, std::string_view scenario) const {
    const Outcome job = run(probe_command(options, scenario));
    EXPECT_NE(job.status, 0) << options << '\n' << job;
    return job.out + job.err;
  }

  std::string place_of(std::string_view comment) const {
    const std::string command = fmt::format("grep -n '{}' $SOURCE/tests/app_api/redistribute/data_probe.cpp", comment);
    return "data_probe.cpp:" + lines_of(run(command + " | cut -d: -f1").out).at(0);
  }
};

TEST_F(DataPlane, CountsHoldInSharedMemoryAndOverTcp) {
  for (const auto& [options, others] : {std::pair{"", 2}, {"--transport tcp", 0}}) {
    const Outcome job = run(fmt::format("rondo run -n 3 {} traffic_test", options));
    EXPECT_EQ(job.status, 0) << job;
    EXPECT_THAT(job.out, HasSubstr(fmt::format("shares memory with {} others", others)));
  }
}

TEST_F(DataPlane, ReportsTheFillThatARankHasSkipped) {
  for (const std::string transport : transports) {
    EXPECT_THAT(
        failure_of("-n 2 " + transport, "skip_a_fill"),
        AllOf(HasSubstr("deadlock"), HasSubstr(place_of("the fill that is skipped") + " (in fill_halo of 'u')")));
  }
}

TEST_F(DataPlane, ReportsRanksThatFillDifferentFields) {
  for (const std::string transport : transports) {
    EXPECT_THAT(failure_of("-n 2 " + transport, "fill_another_field"),
                AllOf(HasSubstr("collective mismatch"), HasSubstr("fill_halo of 'u'"), HasSubstr("fill_halo of 'v'"),
                      HasSubstr(place_of("the fill of different fields"))));
  }
}

TEST_F(DataPlane, NeverReturnsValuesThatChangedAfterAnException) {
  EXPECT_THAT(failure_of("-n 2", "throw_while_lending"),
              AllOf(HasSubstr("the first failure"), testing::Not(HasSubstr("the plane has arrived"))));
}

TEST_F(DataPlane, StopsALoopThatNeverFillsWhatAnotherRankWrites) {
  for (const std::string transport : transports) {
    EXPECT_THAT(failure_of("-n 2 " + transport, "never_fill"), HasSubstr("'u' has changed since its halo was filled"));
  }
}

TEST_F(DataPlane, BalancesAHeapOfParticlesInLittleMoreMemory) {
  for (const std::string transport : transports) {
    const Outcome job = run(probe_command("-n 2 " + transport, "balance_a_heap"));
    const std::string words = "kept 0.5 grew ";
    ASSERT_THAT(job.out, HasSubstr(words)) << job;
    // A particle takes 72 bytes.
    EXPECT_LT(std::stod(job.out.substr(job.out.find(words) + words.size())), 18) << job;
  }
}

class DataPlaneOnTwoHosts : public BedTest {};

TEST_F(DataPlaneOnTwoHosts, CountsHold) {
  const Outcome job = run_in_bed(2, "rondo run -n 5 --host h1:3,h2:2 traffic_test");
  EXPECT_EQ(job.status, 0) << job;
  EXPECT_THAT(job.out, HasSubstr("shares memory with 2 others"));
}

class DataPlaneOnThreeHosts : public BedTest {};

TEST_F(DataPlaneOnThreeHosts, CountsHoldForRanksDealtByHost) {
  const Outcome job = run_in_bed(
      3, "rondo run -n 12 --host h1:4,h2:4,h3:4 --map-by node traffic_test --gtest_filter='Transpose.*:Balance.*'");
  EXPECT_EQ(job.status, 0) << job;
}

TEST_F(DataPlaneOnTwoHosts, GivesTheBitsOfEveryOtherTransport) {
  std::string script;
  for (const std::string options : {"--host h1:4", "--host h1:4 --transport tcp", "--host h1:2,h2:2"}) {
    script += probe_command("-n 4 " + options, "print_bits") + " | grep '^bits'\n";
  }
  const Outcome jobs = run_in_bed(2, script);
  const std::vector<std::string> bits = lines_of(jobs.out);
  ASSERT_EQ(bits.size(), 3U) << jobs;
  EXPECT_THAT(bits, testing::Each(bits[0]));
}

}  // namespace
}  // namespace rondo::test
