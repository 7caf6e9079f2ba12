#pragma once

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cmath>
#include <map>
#include <span>
#include <sstream>

#include "tests/support/shell.hpp"

namespace rondo::test {

using Column = std::vector<double>;
using Columns = std::map<std::string, Column>;

inline Columns columns_of(const std::string& csv) {
  const std::vector<std::string> lines = lines_of(csv);
  Columns columns;
  for (const std::string& line : std::span(lines).subspan(1)) {
    std::istringstream names(lines.front());
    std::istringstream values(line);
    for (std::string name, value; getline(names, name, ',') && getline(values, value, ',');) {
      columns[name].push_back(std::stod(value));
    }
  }
  return columns;
}

/// A folder with the example decks.
class ExampleTest : public testing::Test {
 protected:
  ExampleTest() { shell.run("cp \"$SOURCE\"/examples/decks/*.inp ."); }

  /// Runs a deck with overrides, and returns its history.
  Columns run(int ranks, std::string_view arguments) {
    const Outcome outcome = shell.run(fmt::format("rondo run -n {} {} output.directory=out", ranks, arguments));
    if (outcome.status != 0) throw std::runtime_error(testing::PrintToString(outcome));

    return columns_of(shell.read("out/history.csv"));
  }

  Shell shell;
};

inline void expect_within(double share, double actual, double expected) {
  EXPECT_NEAR(actual, expected, share * std::abs(expected));
}

}  // namespace rondo::test
