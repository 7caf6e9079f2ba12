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
    Outcome outcome = run(fmt::format("export -f await; export cpus; {} \"$SOURCE/tests/beds/{}\" {} bash ../in_bed",
                                      settings, bed_, hosts));
    outcome.out = without_notices_of_shared_hosts(outcome.out);
    outcome.err = without_notices_of_shared_hosts(outcome.err);
    return outcome;
  }

  /// Whether a job in a bed gets this notice depends on the cores of the real machine.
  static std::string without_notices_of_shared_hosts(std::string text) {
    for (std::size_t at = 0; (at = text.find("rondo: the job has ", at)) != std::string::npos;) {
      const std::string line = text.substr(at, text.find('\n', at) - at);
      if (line.ends_with("left to other jobs and no rank is bound")) {
        text.erase(at, line.size() + 1);
      } else {
        at += line.size();
      }
    }
    return text;
  }

 private:
  std::string bed_;
};

}  // namespace rondo::test
