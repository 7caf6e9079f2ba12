#include <algorithm>
#include <complex>

#include "tests/examples/example_test.hpp"

namespace rondo::test {
namespace {

using Spectral = ExampleTest;
using testing::Each;

TEST_F(Spectral, HeatDiesAwayAtTheExactRate) {
  expect_within(1e-13, run(3, "heat.inp").at("peak").back(), std::exp(-1));
  expect_within(1e-13, run(3, "heat.inp fields.boundary=conductor,conductor,periodic").at("peak").back(), std::exp(-1));
}

TEST_F(Spectral, HeatIsTheProgramThatTheReadmeShows) {
  const std::string program = shell.run("cat \"$SOURCE/examples/heat/heat.cpp\"").out;
  EXPECT_LT(lines_of(program).size(), 40);
  EXPECT_THAT(shell.run("cat \"$SOURCE/README.md\"").out, testing::HasSubstr("```cpp\n" + program + "```"));
}

TEST_F(Spectral, Radix2PassesTheErrorTestOfHpccAtAnySize) {
  for (const auto& [ranks, size] :
       {std::pair{4, "16"}, {5, "16"}, {1, "2^16"}, {7, "2^20"}, {3, "1000"}, {4, "2"}, {2, "1009"}}) {
    EXPECT_LT(run(ranks, fmt::format("radix2 fft.size={}", size)).at("error_ratio").at(0), 16);
  }
}

// The checksums are those of the NAS Parallel Benchmarks.
TEST_F(Spectral, NpbFtGivesTheChecksumsOfClassesSAndA) {
  const auto expect_checksum = [](const Columns& history, int step, std::complex<double> expected) {
    const std::complex actual(history.at("checksum_re").at(step), history.at("checksum_im").at(step));
    EXPECT_LT(std::abs(actual - expected), 1e-12 * std::abs(expected));
  };
  for (const int ranks : {1, 5}) {
    const Columns small = run(ranks, "npb_ft.inp");
    expect_checksum(small, 1, {554.6087004964, 484.5363331978});
    expect_checksum(small, 6, {554.2683411902, 493.2597244941});
  }
  const Columns large = run(2, "npb_ft.inp grid.cells=256,256,128");
  expect_checksum(large, 1, {504.6735008193, 511.4047905510});
  expect_checksum(large, 6, {509.1487099959, 510.7917842803});
  EXPECT_EQ(run(9, "npb_ft.inp grid.cells=7,13,5"), run(1, "npb_ft.inp grid.cells=7,13,5"));
}

// The values are from the 512^3 spectral run of the High-Order CFD Workshop.
TEST_F(Spectral, TaylorGreenStartsAsTheReferenceRunDoes) {
  const Columns history = run(3, "taylor_green.inp");
  EXPECT_NEAR(history.at("energy").back(), 0.124953117517, 1e-9 * 0.125);
  EXPECT_NEAR(history.at("enstrophy").back(), 0.375249931, 1e-8 * 0.375);
}

TEST_F(Spectral, InviscidFlowConservesEnergyAndConvergesAtFourthOrder) {
  shell.write(
      "euler.inp",
      "app = taylor_green\ngrid.cells = 12 12 12\ngrid.hi = 2*pi 2*pi 2*pi\nflow.start = random\ntime.end = 0.4");
  const Columns coarse = run(5, "euler.inp time.dt=0.04");
  for (const double transfer : coarse.at("transfer"))
    EXPECT_LT(std::abs(transfer), 1e-15 * coarse.at("enstrophy").at(0));
  // The last mode within the 2/3 rule is (3, 3, 3), in shell 5.
  const Columns spectrum = columns_of(shell.read("out/spectrum.csv"));
  EXPECT_GT(spectrum.at("5").back(), 0);
  for (const std::string shell_number : {"6", "7", "8", "9", "10"}) EXPECT_THAT(spectrum.at(shell_number), Each(0));

  const double middle = run(1, "euler.inp time.dt=0.02").at("enstrophy").back();
  const double fine = run(2, "euler.inp time.dt=0.01").at("enstrophy").back();
  EXPECT_NEAR(std::log2((coarse.at("enstrophy").back() - middle) / (middle - fine)), 4, 0.5);
}

TEST_F(Spectral, ForcedTurbulenceHasASpectrumThatSumsToItsEnergyAndKeepsItsBudget) {
  const Columns history =
      run(2, "turbulence.inp grid.cells=24,24,24 time.end=3 output.history_every=1 flow.courant=0.5");
  const Columns spectrum = columns_of(shell.read("out/spectrum.csv"));
  const Column& time = history.at("time");
  const Column& energy = history.at("energy");
  const Column& dissipation = history.at("dissipation");
  EXPECT_EQ(time.back(), 3);
  double budget = energy.at(0);
  for (std::size_t row = 1; row < time.size(); ++row) {
    double sum = 0;
    for (const auto& [name, column] : spectrum) sum += name == "step" || name == "time" ? 0 : column.at(row);
    expect_within(1e-13, sum, energy[row]);
    budget += (0.1 - (dissipation[row] + dissipation[row - 1]) / 2) * (time[row] - time[row - 1]);
  }
  expect_within(1e-3, energy.back(), budget);
}

}  // namespace
}  // namespace rondo::test
