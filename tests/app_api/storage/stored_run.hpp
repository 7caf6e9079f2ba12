#pragma once

#include "tests/support/bed_test.hpp"

namespace rondo::test {

inline constexpr std::string_view state_deck = R"(app = stateful
reproducible = true
[constants]
slope = 1
twice = 2 * slope
last = 12
[grid]
cells = 8 6 4
hi = 1 1 1
[fields]
boundary = periodic conductor periodic
[time]
dt = 0.1
steps = last
[state]
initial = twice * x + y
)";

/// A folder with the example decks and state.inp.
class StoredRun : public JobTest {
 protected:
  StoredRun() {
    run("cp \"$SOURCE\"/examples/decks/*.inp .");
    write("state.inp", state_deck);
  }

  /// Returns all that the script printed.
  std::string ends_with(int status, const std::string& script) const {
    const Outcome outcome = run(script);
    EXPECT_EQ(outcome.status, status) << script << '\n' << outcome;
    return outcome.out + outcome.err;
  }
  std::string succeeds(const std::string& script) const { return ends_with(0, script); }

  std::vector<std::string> files_in(const std::string& path) const { return lines_of(run("ls " + path).out); }

  /// Compares state.out with a run that nothing has disturbed.
  void expect_whole_state() const {
    succeeds("stateful state.inp output.directory=whole");
    EXPECT_EQ(lines_of(read("whole/history.csv")).size(), 14U);
    EXPECT_EQ(read("state.out/history.csv"), read("whole/history.csv"));
    EXPECT_EQ(read("state.out/lengths.csv"), read("whole/lengths.csv"));
  }
};

}  // namespace rondo::test
