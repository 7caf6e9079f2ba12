#pragma once

#include "tests/launch/job_test.hpp"

namespace rondo::test {

/// A test whose scripts run in one of the small clusters of tests/beds.
///
/// Where that bed cannot be had the test is skipped.
class BedTest : public JobTest {
 protected:
  explicit BedTest(std::string bed = "nodes") : bed_(std::move(bed)) {}

  void SetUp() override {
    constexpr int unavailable = 77;
    const Outcome trial = run(fmt::format("BED_TRIAL=1 \"$SOURCE/tests/beds/{}\"", bed_));
    if (trial.status == unavailable) GTEST_SKIP() << trial.err;
    ASSERT_EQ(trial.status, 0) << trial;
  }

  /// Runs a script as `run` does, on "ctl" of a fresh bed with hosts h1 to hN. `on HOST COMMAND...` acts on one of
  /// them. `settings` are variables for the bed itself.
  Outcome run_in_bed(int hosts, std::string_view script, std::string_view settings = "") const {
    write("../in_bed", script);
    return run(fmt::format("export -f await; export cpus; {} \"$SOURCE/tests/beds/{}\" {} bash ../in_bed", settings,
                           bed_, hosts));
  }

 private:
  std::string bed_;
};

}  // namespace rondo::test
