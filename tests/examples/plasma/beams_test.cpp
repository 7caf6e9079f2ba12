#include <algorithm>
#include <numeric>

#include "tests/examples/example_test.hpp"

namespace rondo::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class Beams : public ExampleTest {
 protected:
  /// The rate at which the field's amplitude grows over the last rows, per unit of the deck's time.
  static double growth_rate(const Columns& history, std::size_t rows, double frequency) {
    const Column& energy = history.at("field_energy");
    const Column& time = history.at("time");
    return std::log(energy.back() / energy.end()[-1 - rows]) / (2 * frequency * (time.back() - time.end()[-1 - rows]));
  }

  double busiest_over_mean(std::size_t row_from_end = 1) const {
    const Columns loads = columns_of(shell.read("out/particles_per_rank.csv"));
    Column ranks;
    for (std::size_t rank = 0; rank + 2 < loads.size(); ++rank)
      ranks.push_back(loads.at(std::to_string(rank)).end()[-row_from_end]);
    return std::ranges::max(ranks) * static_cast<double>(ranks.size()) / std::reduce(ranks.begin(), ranks.end());
  }
};

// The rates are roots of the dispersion relations.

TEST_F(Beams, GrowTheTwoStreamInstabilityWithEachShapeAndSolver) {
  for (const int shape : {1, 2, 3}) {
    const std::string deck = fmt::format("two_stream.inp species.left.shape={0} species.right.shape={0}", shape);
    expect_within(0.03, growth_rate(run(3, deck), 100, 1e6), 0.353553);
  }
  const std::string fast =
      "two_stream.inp fields.solver=yee constants.omega=2e7 time.dt=0.005/omega time.steps=6000 "
      "species.left.per_cell=16 species.right.per_cell=16 output.history_every=100";
  expect_within(0.03, growth_rate(run(2, fast), 10, 2e7), 0.353553);
}

TEST_F(Beams, GrowTheInstabilityOfAWeakBeamInAPlasma) {
  const Columns history = run(2,
                              "two_stream.inp constants.share=0.01/1.01 'constants.n=1.01*omega^2*epsilon0*m_e/q_e^2' "
                              "constants.v=omega/k species.left.drift=0,0,0 time.steps=2000");
  expect_within(0.03, growth_rate(history, 400, 1e6), 0.135398);
}

TEST_F(Beams, GrowTheWeibelInstability) {
  const Columns history = run(2, "weibel.inp");
  expect_within(0.03, growth_rate(history, 3, 1e10), 0.027837);
}

TEST_F(Beams, ExpandAsAUniformSphereDoesInEmptySpace) {
  const Columns history = run(2, "expanding_sphere.inp");
  const double tau = 20 * history.at("time").at(1);
  for (const std::size_t row : {20, 30, 46}) {
    const double x = history.at("protons.size_x").at(row) / history.at("protons.size_x").at(0);
    expect_within(0.03, tau * (std::sqrt(x * (x - 1)) + std::log(std::sqrt(x) + std::sqrt(x - 1))),
                  history.at("time").at(row));
  }
}

TEST_F(Beams, PassAnApertureInProportionToItsArea) {
  const Columns history = run(2, "aperture.inp time.steps=60 fields.tolerance=1e-5");
  const auto lately = [&](const std::string& column) {
    return history.at(column).back() - history.at(column).end()[-2];
  };
  expect_within(0.03, lately("beam.absorbed.plate") / lately("beam.injected"), 0.75);
  expect_within(0.1, lately("beam.absorbed.z_hi") / lately("beam.injected"), 0.25);
  expect_within(1e-12,
                history.at("beam.absorbed.plate").back() + history.at("beam.absorbed.z_hi").back() +
                    history.at("beam.charge").back(),
                history.at("beam.injected").back());
}

TEST_F(Beams, OfAtomsFadeOverTheirMeanFreePath) {
  const Columns history = run(3, "ionisation.inp");
  const Column& through = history.at("shine_through");
  expect_within(0.03, (through.back() - through.end()[-16]) / (1e-3 * 1e14 * 1e6 * 300 * 1e-10), std::exp(-1));
  EXPECT_GT(history.at("ions.injected").back(), 0);
  EXPECT_EQ(history.at("ions.injected").back(), -history.at("electrons.injected").back());
}

TEST_F(Beams, OffCentreAreSharedEvenlyByEightRanks) {
  const std::string beam =
      "beam_injection.inp 'species.beam.inject.current_density=((x-0.009)^2+(y+0.011)^2<radius^2)*1e4' "
      "species.beam.inject.per_cell=8";
  run(8, beam + " time.steps=360");
  for (const std::size_t row : {1, 2, 3, 4}) EXPECT_LE(busiest_over_mean(row), 1.2);
  run(8, beam + " time.steps=20 grid.ranks=2,2,2");
  EXPECT_GT(busiest_over_mean(), 7);
}

TEST_F(Beams, AreSharedEvenlyFromTheFirstLoadOn) {
  run(8, "expanding_sphere.inp time.steps=0 grid.hi=4*r0,5*r0,6*r0 species.protons.per_cell=100");
  EXPECT_LE(busiest_over_mean(), 1.2);
}

TEST_F(Beams, HaveTheSameBytesOnAnyRanksAndTransportWhenReproducible) {
  for (const std::string deck :
       {"beam_injection.inp time.steps=120", "ionisation.inp time.steps=60",
        "aperture.inp time.steps=30 grid.cells=12,12,14 fields.boundary=open,neumann,conductor species.beam.shape=2"}) {
    run(1, deck + " reproducible=true");
    const std::string alone = shell.read("out/history.csv");
    run(3, "--transport tcp " + deck + " reproducible=true");
    EXPECT_EQ(shell.read("out/history.csv"), alone) << deck;
    run(8, deck + " reproducible=true");
    EXPECT_EQ(shell.read("out/history.csv"), alone) << deck;
  }
}

TEST_F(Beams, GetWarningsWithNumbersForScalesThatAreNotResolved) {
  EXPECT_EQ(shell.run("rondo check thermal_plasma.inp").err, "");
  const Outcome outcome = shell.run("rondo check thermal_walls.inp species.electrons.density=1e27");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err,
              AllOf(HasSubstr("plasma frequency of electrons is 1.78e+15 rad/s, and that times dt is 1.07"),
                    HasSubstr("Debye length is 8.4e-09 m, and a cell of 3.13e-07 m along x is 37.2 of them")));
}

TEST_F(Beams, GetTheWarningOfAFastPlasmaWhenInjectedOrRead) {
  EXPECT_EQ(shell.run("rondo check beam_injection.inp").err, "");
  // n = J / (e v) = 4.08e19 / m^3 at 10 keV.
  EXPECT_THAT(shell.run("rondo check beam_injection.inp constants.current=3e4").err,
              HasSubstr("plasma frequency of beam is 3.6e+11"));
  shell.write("t.csv", "x,y,z,weight\n0,0,0.002,1e12\n");
  EXPECT_THAT(shell.run("rondo check aperture.inp species.beam.table=t.csv").err,
              HasSubstr("plasma frequency of beam"));
}

TEST_F(Beams, GetAWarningForABunchThatReachesPastTheWalls) {
  EXPECT_THAT(shell
                  .run("rondo check aperture.inp species.beam.bunch.count=9 species.beam.bunch.population=9 "
                       "species.beam.bunch.centre=0,0,0.012 species.beam.bunch.size=0.012,0,0")
                  .err,
              HasSubstr("31.7% of the bunch lies beyond the walls"));
}

TEST_F(Beams, AreRefusedIfOneStepOfInjectionIsPastTheMemory) {
  const Outcome outcome = shell.run("timeout 20 rondo run beam_injection.inp species.beam.inject.per_cell=2e9");
  EXPECT_EQ(outcome.status, 2) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("GiB on one node, and it has"));
}

const std::string with_table =
    "aperture.inp time.steps=0 species.dust.charge=2 species.dust.mass=1 species.dust.table=t.csv "
    "grid.cells=4,4,4";

TEST_F(Beams, AreReadFromATableOnAnyRanks) {
  shell.write("t.csv", "x,y,z,ux,uy,uz,weight\n0.001,0,0.002,3,0,4,1.5\n-0.001,0,0.002,0,0,0,0.5\n");
  const Columns history = run(3, with_table);
  EXPECT_EQ(history.at("dust.charge").at(0), 4);
  EXPECT_DOUBLE_EQ(history.at("dust.centre_x").at(0), 0.0005);
  EXPECT_DOUBLE_EQ(history.at("kinetic_energy").at(0), 1.5 * 12.5);
}

TEST_F(Beams, AreRefusedByLineFromATableThatCouldBeMisread) {
  shell.write("t.csv", "x,y,z,weight\n0,0,0,1\n0,0,0\n");
  const Outcome outcome = shell.run("rondo run -n 2 " + with_table);
  EXPECT_EQ(outcome.status, 2) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("t.csv:3: weight is ''"));
}

}  // namespace
}  // namespace rondo::test
