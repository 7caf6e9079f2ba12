#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "tests/examples/example_test.hpp"
#include "tests/scenarios/verbs/verbs_bed.hpp"
#include "tests/scenarios/ways_to_start.hpp"

namespace rondo::test {
namespace {

using Pic = ExampleTest;

void expect_same_history(const Columns& actual, const Columns& expected, double share) {
  ASSERT_EQ(actual.size(), expected.size());
  for (const auto& [name, column] : expected) {
    SCOPED_TRACE(name);
    ASSERT_EQ(actual.at(name).size(), column.size());
    // An emittance is the root of a small difference, and a centre may be 0.
    const double scale = name.find(".emittance") != std::string::npos ? 1
                         : name.find(".centre") != std::string::npos  ? 1e-3
                                                                      : 0;
    for (std::size_t row = 0; row < column.size(); ++row) {
      EXPECT_NEAR(actual.at(name)[row], column[row], share * std::max(std::abs(column[row]), scale));
    }
  }
}

void expect_charge_conserved(const Columns& history, const std::string& species) {
  const Column& injected = history.at(species + ".injected");
  const Column& absorbed = history.at(species + ".absorbed");
  const Column& charge = history.at(species + ".charge");
  for (std::size_t row = 0; row < charge.size(); ++row)
    expect_within(1e-10, absorbed[row] + charge[row], injected[row]);
}

/// Of the least-squares line.
double slope(const Column& x, const Column& y) {
  const double mean = std::reduce(x.begin(), x.end()) / static_cast<double>(x.size());
  double covariance = 0;
  double variance = 0;
  for (std::size_t i = 0; i < x.size(); ++i) {
    covariance += (x[i] - mean) * y[i];
    variance += (x[i] - mean) * (x[i] - mean);
  }
  return covariance / variance;
}

/// The values are a root of the dispersion relation at k = 0.5 over the Debye length, in units of the plasma frequency.
void expect_landau_damping(const Columns& history) {
  constexpr double dt = 0.1;
  const Column& energy = history.at("field_energy");
  Column times;
  Column log_peaks;
  for (std::size_t step = 40; step <= 145; ++step) {
    const double before = std::log(energy.at(step - 1));
    const double here = std::log(energy.at(step));
    const double after = std::log(energy.at(step + 1));
    if (here < before || here < after) continue;
    // The top of the parabola through the three rows.
    const double offset = (after - before) / (2 * (2 * here - before - after));
    times.push_back((static_cast<double>(step) + offset) * dt);
    log_peaks.push_back(here + (after - before) * offset / 4);
  }
  ASSERT_EQ(times.size(), 5);
  // The energy peaks twice in each period, and decays at twice the rate of the field.
  const double frequency = std::numbers::pi / slope({0, 1, 2, 3, 4}, times);
  const double rate = slope(times, log_peaks) / 2;
  fmt::print("frequency {:.6f}, damping rate {:.6f}\n", frequency, rate);
  expect_within(0.01, frequency, 1.415662);
  expect_within(0.03, rate, -0.153359);
}

TEST_F(Pic, JoinsTheMomentsOfRanksToThoseOfOneRank) {
  for (const char* change : {"", "fields.solver=electrostatic", "fields.boundary=conductor,conductor,conductor"}) {
    const std::string deck = fmt::format(
        "thermal_plasma.inp grid.cells=12,8,8 species.electrons.drift=1e8,0,0 time.steps=6 output.history_every=2 {}",
        change);
    const Columns alone = run(1, deck);
    for (const auto& [name, column] : run(3, deck)) {
      for (std::size_t row = 0; row < 4; ++row) expect_within(1e-9, column.at(row), alone.at(name).at(row));
    }
  }
}

TEST_F(Pic, AFirstRowThatIsNotFiniteLeavesEarlierResultsInPlace) {
  const std::string deck = "thermal_plasma.inp grid.cells=4,4,4 time.steps=1";
  run(1, deck);
  const std::string history = shell.read("out/history.csv");
  const Outcome outcome =
      shell.run(fmt::format("rondo run -n 2 {} species.electrons.mass=1e300 output.directory=out", deck));
  EXPECT_THAT(outcome.err, testing::HasSubstr("kinetic_energy is infinite in step 0"));
  EXPECT_EQ(shell.read("out/history.csv"), history);
}

// The values are those of WarpX 26.10 on the same problem.
TEST_F(Pic, InjectsABeamAsWarpXDoes) {
  const Columns history = run(2, "beam_injection.inp");
  ASSERT_EQ(history.at("step").size(), 61);
  expect_within(0.02, history.at("beam.charge").back(), -8.872e-9);
  expect_within(0.02, history.at("kinetic_energy").back(), 7.625e-5);
  expect_within(0.05, history.at("field_energy").back(), 6.235e-6);
  expect_charge_conserved(history, "beam");
}

TEST_F(Pic, GivesTheSameBeamOnAnyNumberOfRanks) {
  const std::string beam = "beam_injection.inp time.steps=100 output.history_every=1";
  const Columns alone = run(1, beam);
  ASSERT_EQ(alone.at("step").size(), 101);
  for (const int ranks : {2, 3, 5, 12}) {
    SCOPED_TRACE(ranks);
    expect_same_history(run(ranks, beam), alone, 1e-9);
  }
  expect_same_history(run(12, beam + " grid.ranks=4,3,1"), alone, 1e-9);
}

class PicOnThreeHosts : public EachWayTest {};

TEST_P(PicOnThreeHosts, GivesTheBeamOfOneNode) {
  const Outcome jobs = run_on_three_hosts(R"sh(
    beam=(pic "$SOURCE/examples/decks/beam_injection.inp" time.steps=100 output.history_every=1)
    rondo run -n 2 "${beam[@]}" output.directory=one && start "${beam[@]}" output.directory=three)sh");
  ASSERT_EQ(jobs.status, 0) << jobs;
  EXPECT_THAT(jobs.out + jobs.err, HasSubstr("4 ranks"));
  const Columns one_node = columns_of(read("one/history.csv"));
  ASSERT_EQ(one_node.at("step").size(), 101);
  expect_same_history(columns_of(read("three/history.csv")), one_node, 1e-9);
}

INSTANTIATE_TEST_SUITE_P(RondoRun, PicOnThreeHosts, testing::ValuesIn(ways_named({"rsh", "ssh", "salloc"})),
                         EachWayTest::name_of);
INSTANTIATE_TEST_SUITE_P(PlainSrun, PicOnThreeHosts, testing::ValuesIn(ways_through_plain_srun), EachWayTest::name_of);

class PicOnSoftRoce : public VerbsBed {};

TEST_F(PicOnSoftRoce, EndpointPoolOfEightCarriesTwelveRanksToTheRightBeam) {
  const std::string beam =
      R"sh(beam=("$SOURCE/examples/decks/beam_injection.inp" grid.cells=16,16,64 time.steps=6 output.history_every=1))sh";
  run(beam + R"sh(; rondo run -n 1 "${beam[@]}" output.directory=alone)sh");
  const Outcome outcome = run_on_rxe(beam + R"sh(
    rondo run -n 3 --transport verbs --host-timeout 60 "${beam[@]}" output.directory=verbs > /dev/null 2> notices ||
      cat notices >&2
    before=$(counter rdma_recvs)
    (( before > 200 )) && echo verbs alone carried data

    # Slabs would fit the pool, and these blocks have too many neighbours for it.
    rondo run --host h1:6,h2:6 --endpoints 8 --host-timeout 60 "${beam[@]}" grid.ranks=2,2,3 output.directory=mixed \
      > /dev/null 2> notices &
    job=$!
    while kill -0 $job 2> /dev/null; do
      queue_pairs >> queue_pairs
      ss -Htip state established | paste - - | grep '"pic"' | grep -cE 'bytes_received:[0-9]{5}' >> sockets
      sleep 1
    done
    wait $job || { echo the job failed; cat notices; }
    (( $(counter rdma_recvs) > before + 100 )) && echo verbs carried data
    echo at most $(sort -n queue_pairs | tail -1) queue pairs
    sort -n sockets | tail -1
    grep 'use TCP' notices)sh");
  const std::vector<std::string> lines = lines_of(outcome.out);
  ASSERT_THAT(lines,
              ElementsAre("verbs alone carried data", "verbs carried data", MatchesRegex("at most 1[0-6] queue pairs"),
                          testing::_, HasSubstr("the budget of 8 queue pairs")))
      << outcome;
  // The 36 pairs between the nodes have 72 ends, so the 30 pairs inside them must have used shared memory.
  EXPECT_THAT(std::stoi(lines[3]), AllOf(testing::Gt(0), testing::Le(72 - 10)));
  for (const std::string folder : {"verbs", "mixed"}) {
    expect_same_history(columns_of(read(folder + "/history.csv")), columns_of(read("alone/history.csv")), 1e-9);
  }
}

TEST_F(Pic, DampsALangmuirWaveAtLandausRate) { expect_landau_damping(run(2, "landau.inp")); }

TEST_F(Pic, DampsALangmuirWaveAlongAnotherAxisOfAPlane) {
  expect_landau_damping(
      run(3,
          "landau.inp grid.cells=1,2,63 'grid.hi=1,pi/k/8,2*pi/k' species.electrons.per_cell=8000 "
          "'species.electrons.density=n0*(1+0.02*cos(k*z))' species.electrons.thermal_speed=vt,vt,vt"));
}

// The value is that of the exact steady flow.
TEST_F(Pic, FillsADiodeWithTheChargeOfTheSteadyFlow) {
  const Columns history = run(2, "diode.inp");
  const Column& charge = history.at("ions.charge");
  ASSERT_EQ(charge.size(), 401);
  expect_within(0.01, std::reduce(charge.end() - 100, charge.end()) / 100, 5.0165e-6);
  expect_charge_conserved(history, "ions");
}

// The value is the analytic mean over the distribution of gamma v.
TEST_F(Pic, LoadsTheEnergyOfAThermalPlasma) {
  expect_within(0.003, run(2, "thermal_walls.inp time.steps=0").at("kinetic_energy").at(0), 2.448e-6);
  const Columns history = run(2, "thermal_plasma.inp fields.check_gauss=true");
  const Column& kinetic = history.at("kinetic_energy");
  expect_within(0.003, kinetic.at(0), 2.448e-6);
  expect_within(1e-4, kinetic.at(1) + history.at("field_energy").at(1),
                kinetic.at(0) + history.at("field_energy").at(0));
  EXPECT_LT(history.at("gauss_error").at(1), 1e-13 * 1e24 * 1.6e-19);
}

TEST_F(Pic, GivesTheSameDiodeThroughEachOfTheSixFaces) {
  const auto diode = [&](int axis, std::string_view side) {
    const auto triple = [&](std::string_view along, std::string_view across) {
      return fmt::format("{},{},{}", axis == 0 ? along : across, axis == 1 ? along : across,
                         axis == 2 ? along : across);
    };
    return run(3, fmt::format("diode.inp grid.cells={} grid.hi={} fields.boundary={} fields.potential_lo={} "
                              "fields.potential_hi={} species.ions.inject.face={}_{} time.steps=1200",
                              triple("32", "2"), triple("gap", "1"), triple("conductor", "periodic"),
                              triple(side == "lo" ? "0" : "-volts", "0"), triple(side == "hi" ? "0" : "-volts", "0"),
                              "xyz"[axis], side));
  };
  const Columns reference = diode(2, "lo");
  expect_within(0.02, reference.at("ions.charge").back(), 5.0165e-6);
  for (const auto& [axis, side] : {std::pair{0, "lo"}, {0, "hi"}, {1, "lo"}, {1, "hi"}, {2, "hi"}}) {
    SCOPED_TRACE(fmt::format("{} {}", axis, side));
    const Columns history = diode(axis, side);
    for (const std::string name : {"field_energy", "kinetic_energy", "ions.count", "ions.charge", "ions.absorbed"}) {
      expect_within(2e-3, history.at(name).back(), reference.at(name).back());
    }
    const std::string far_face =
        fmt::format("ions.absorbed.{}_{}", "xyz"[axis], side == std::string("lo") ? "hi" : "lo");
    EXPECT_EQ(history.at(far_face), history.at("ions.absorbed"));
    expect_charge_conserved(history, "ions");
  }
}

const std::string small_plasma =
    "thermal_walls.inp grid.hi=2e-6,2e-6,1e-6 time.steps=200 "
    "fields.boundary=conductor,periodic,conductor ";

TEST_F(Pic, KeepsParticlesAndEnergyBetweenReflectingWalls) {
  const Columns history =
      run(5, small_plasma + "grid.cells=9,7,5 species.electrons.boundary=reflect species.electrons.per_cell=64");
  EXPECT_THAT(history.at("electrons.count"), Each(9 * 7 * 5 * 64));
  EXPECT_THAT(history.at("electrons.absorbed"), Each(0));
  const Column& field = history.at("field_energy");
  const Column& kinetic = history.at("kinetic_energy");
  EXPECT_LT(field.back(), 0.9 * field.front());
  expect_within(0.03, field.back() + kinetic.back(), field.front() + kinetic.front());
}

TEST_F(Pic, RunsAlikeWithMoreRanksThanCells) {
  const std::string tiny =
      small_plasma + "grid.cells=3,1,2 species.electrons.per_cell=200 species.electrons.density=1e22";
  const Columns alone = run(1, tiny);
  EXPECT_LT(alone.at("electrons.absorbed").back(), 0);
  expect_same_history(run(11, tiny), alone, 1e-9);
}

TEST_F(Pic, IsNotAlteredByItsOutput) {
  const std::string plasma =
      small_plasma + "grid.cells=9,7,5 species.electrons.boundary=reflect fields.external_b=100,0,200 ";
  const Columns often = run(2, plasma + "output.history_every=1");
  const Columns seldom = run(2, plasma + "output.history_every=200");
  for (const auto& [name, column] : seldom) expect_within(1e-9, often.at(name).back(), column.back());
}

TEST_F(Pic, WritesTheColumnsOfEachSpecies) {
  run(1, "diode.inp time.steps=0 species.gas.charge=0 species.gas.mass=m_u");
  const auto columns = [](std::string_view name) {
    return fmt::format(
        "{0}.count,{0}.charge,{0}.injected,{0}.absorbed,{0}.absorbed.z_lo,{0}.absorbed.z_hi,"
        "{0}.centre_x,{0}.centre_y,{0}.centre_z,{0}.size_x,{0}.size_y,{0}.size_z,"
        "{0}.emittance_x,{0}.emittance_y,{0}.emittance_z,{0}.kinetic_energy",
        name);
  };
  const auto flows = [](std::string_view name) {
    return fmt::format("{0}.current.z_lo,{0}.current.z_hi,{0}.power.z_lo,{0}.power.z_hi", name);
  };
  EXPECT_EQ(lines_of(shell.read("out/history.csv")).front(),
            fmt::format("step,time,field_energy,kinetic_energy,{},{},{},{}", columns("ions"), columns("gas"),
                        flows("ions"), flows("gas")));
}

TEST_F(Pic, RefusesAnInconsistentDeckBeforeItRuns) {
  struct Refusal {
    std::string arguments;
    std::string key;
    std::string cause;
  };
  for (const auto& [arguments, key, cause] : std::vector<Refusal>{
           {"diode.inp grid.lo=0,0,1", "diode.inp:14: grid.hi", "along z"},
           {"diode.inp grid.cells=1,0,8", "grid.cells", "at least 1"},
           {"diode.inp grid.cells=1e6,1e6,1e6", "grid.cells", "1e+18 cells"},
           {"landau.inp grid.cells=1e4,1e4,1e4", "species.electrons.per_cell", "1.64e+16 particles"},
           {"diode.inp grid.ranks=1,1,5", "grid.ranks", "needs 5 ranks"},
           {"diode.inp fields.boundary=periodic,periodic,periodic", "diode.inp:23: fields.potential_hi", "periodic"},
           {"diode.inp fields.boundary_hi=periodic,periodic,periodic", "fields.boundary_hi", "z periodic at one end"},
           {"diode.inp fields.boundary_lo=periodic,periodic,absorbing", "fields.boundary_lo", "z_lo is absorbing"},
           {"diode.inp fields.potential_lo=5,0,0", "fields.potential_lo", "one cell"},
           {"thermal_plasma.inp time.dt=6.1e-16", "time.dt", "Courant limit of 6.01823e-16 s"},
           {"thermal_plasma.inp fields.boundary=periodic,open,periodic", "fields.boundary", "y_lo is open"},
           {"thermal_plasma.inp fields.boundary=absorbing,periodic,periodic fields.absorbing_cells=32",
            "absorbing_cells", "all 64 cells"},
           {"aperture.inp 'electrode.plate.inside=z<t'", "electrode.plate.inside", "cannot move"},
           {"aperture.inp 'electrode.z_lo.inside=z<0.01'", "electrode.z_lo.inside", "face of that name"},
           {"diode.inp species.ions.bunch.charge=1e-9", "bunch.charge", "without species.ions.bunch.count"},
           {"diode.inp species.ions.shape=4", "species.ions.shape", "at most 3"},
           {"diode.inp species.ions.table=absent.csv", "absent.csv", "No such file"},
           {"diode.inp species.ions.inject.face=y_hi", "species.ions.inject.face", "no faces"},
           {"diode.inp species.ions.charge=0", "species.ions.charge", "without charge"},
           {"diode.inp species.ions.drift=0,0,1", "species.ions.drift", "without species.ions.density"},
           {"diode.inp species.ions.density=1", "species.ions.per_cell", "missing"},
           {"landau.inp species.electrons.inject.energy_ev=1", "inject.energy_ev",
            "without species.electrons.inject.face"},
           {"landau.inp 'species.electrons.density=cos(k*x)'", "species.electrons.density", "at least 0"}}) {
    for (const std::string_view verb : {"check", "run -n 2"}) {
      const Outcome outcome = shell.run(fmt::format("rondo {} {}", verb, arguments));
      EXPECT_EQ(outcome.status, 2) << arguments << '\n' << outcome;
      EXPECT_THAT(outcome.err, AllOf(HasSubstr(key), HasSubstr(cause)));
    }
  }
  EXPECT_THAT(shell.run("ls").out, Not(HasSubstr(".out")));
}

TEST_F(Pic, RefusesARunThatIsPastTheNodesMemory) {
  for (const std::string_view large : {"diode.inp grid.cells=1e4,1e4,1e4 time.steps=0",
                                       "landau.inp grid.cells=1e3,1,1 species.electrons.per_cell=1e9"}) {
    const Outcome outcome = shell.run(fmt::format("rondo run -n 2 {}", large));
    EXPECT_EQ(outcome.status, 2) << outcome;
    EXPECT_THAT(outcome.err, testing::ContainsRegex("2 of 2 ranks would take [0-9]{5,6}.[0-9] GiB on one node, and "
                                                    "(it has|its cgroup allows) [0-9.]+ GiB"));
    EXPECT_EQ(shell.run(fmt::format("rondo check {}", large)).status, 0);
  }
  EXPECT_THAT(shell.run("ls").out, Not(HasSubstr(".out")));
}

TEST_F(Pic, EstimatesTheMemoryOfALongLine) {
  const std::string job = "landau.inp grid.cells=2^22,1,1 species.electrons.{per_cell=1,density=0} time.steps=1";
  for (const int ranks : {1, 3}) {
    const Outcome check = shell.run(fmt::format("rondo check -n {} {} | awk '$1 == \"all\" {{print $4}}'", ranks, job));
    const Outcome peak = shell.run(fmt::format(
        "rondo run -n {} -x OMP_NUM_THREADS=1 /usr/bin/time -f %M pic {} 2>&1 | grep -x '[0-9]*' | sort -n | tail -1",
        ranks, job));
    EXPECT_NEAR(std::stod(peak.out) / 1024 / std::stod(check.out), 1, 0.25) << check << peak;
  }
}

TEST_F(Pic, LoadsNoSharedLibraryOfRondo) {
  const Outcome outcome = shell.run("ldd \"$(command -v pic)\" | awk '{print tolower($1)}'");
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("libc.so"), Not(HasSubstr("rondo")), Not(HasSubstr("libmpi"))));
}

}  // namespace
}  // namespace rondo::test
