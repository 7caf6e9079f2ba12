#include <algorithm>
#include <numbers>

#include "tests/examples/example_test.hpp"

namespace rondo::test {
namespace {

/// A species too heavy to feel its own field, in a unit cube, with steps of 1 s.
class Sources : public ExampleTest {
 protected:
  static constexpr double pi = std::numbers::pi;
  static constexpr double light = 299792458;
  /// The integral of exp(-x^2 / 2).
  static constexpr double gauss = 2.5066282746310002;

  Sources() {
    shell.write("s.inp",
                "app = pic\n[grid]\ncells = 16 1 1\nhi = 1 1 1\n[time]\ndt = 1\nsteps = 0\n"
                "[species.s]\ncharge = 1\nmass = 1e60\n");
  }

  static std::string loading(std::string_view cells, std::string_view density, int per_cell = 4) {
    return fmt::format("s.inp grid.cells={} 'species.s.density={}' species.s.per_cell={} ", cells, density, per_cell);
  }

  /// It enters at 0.05 m/s for 10 steps, unless told otherwise.
  static std::string injection(std::string_view cells, std::string_view current, double steps = 10) {
    return fmt::format(
        "s.inp grid.cells={} 'species.s.inject.current_density={}' time.steps={} "
        "species.s.inject.{{face=z_lo,per_cell=2,energy_ev=1e60*0.05^2/2/q_e}} ",
        cells, current, steps);
  }

  void expect_refusal(const std::string& arguments, const std::string& key, const std::string& cause) {
    for (const std::string_view verb : {"check", "run -n 2"}) {
      const Outcome outcome = shell.run(fmt::format("rondo {} {}", verb, arguments));
      EXPECT_EQ(outcome.status, 2) << arguments << '\n' << outcome;
      EXPECT_THAT(outcome.err, testing::AllOf(testing::HasSubstr(key), testing::HasSubstr(cause)));
    }
  }

  /// A profile with its integral, and the centre that it gives along an axis.
  struct Feature {
    std::string cells;
    std::string profile;
    double integral;
    double tolerance;
    std::string centre_column;
    double centre;
    double centre_tolerance;
  };

  void expect_feature(const Feature& feature, const std::string& arguments) {
    SCOPED_TRACE(arguments);
    const Columns history = run(2, arguments + " fields.boundary=conductor,conductor,conductor");
    expect_within(feature.tolerance, history.at("s.charge").back(), feature.integral);
    EXPECT_NEAR(history.at("s." + feature.centre_column).back(), feature.centre, feature.centre_tolerance);
  }
};

// The mean of (gamma - 1) c^2 over a normal distribution of u that is weighted by u_z / gamma, by the midpoint rule.
double mean_energy_of_flux(double drift, double along, double across) {
  double energy = 0;
  double flux = 0;
  for (int i = 0; i < 300; ++i) {
    const double normal = (i + 0.5) / 300 * (drift + 7 * along);
    const double u_z = along > 0 ? normal : drift;
    for (int j = 0; j < 300; ++j) {
      const double radius = (j + 0.5) / 300 * 7;
      const double gamma = std::hypot(1, u_z, across * radius);
      const double weight = u_z / gamma * radius * std::exp(-radius * radius / 2) *
                            (along > 0 ? std::exp(-std::pow((u_z - drift) / along, 2) / 2) : 1);
      energy += weight * (gamma - 1);
      flux += weight;
    }
  }
  return energy / flux;
}

TEST_F(Sources, WeightAWarmBeamByItsVelocityAlongTheNormal) {
  // In units of c. Weighting by u_z would give 4%, 25%, 9%, 42% and 32% more.
  for (const auto& [drift, along, across] :
       std::vector<std::array<double, 3>>{{20, 4, 0}, {0, 1, 0}, {2, 0, 1}, {0, 0.01, 5}, {0, 1000, 1000}}) {
    const Columns history = run(
        2, fmt::format("s.inp time.dt=1e-12 time.steps=1 species.s.inject.{{face=x_hi,per_cell=2e5,current_density=1}} "
                       "species.s.inject.energy_ev={0}*1e60*c^2/q_e species.s.inject.thermal_speed={1}*c,{2}*c,{2}*c",
                       std::hypot(1, drift) - 1, along, across));
    // The standard deviation of the mean is below 0.2%.
    expect_within(0.007, history.at("kinetic_energy").back() / history.at("s.charge").back() / (1e60 * light * light),
                  mean_energy_of_flux(drift, along, across));
  }
}

TEST_F(Sources, LoadThinLayersWiresAndDotsWithTheirChargeAndPlace) {
  const std::string squared_distance = "((x-0.52)^2+(y-0.47)^2+(z-0.5)^2)";
  for (const Feature& feature : std::vector<Feature>{
           {"16,1,1", "(x>0.51)*(x<0.52)", 0.01, 1e-6, "centre_x", 0.515, 2e-3},
           {"16,1,1", "x>0.51&&x<0.6?2:0", 0.18, 1e-6, "centre_x", 0.555, 6e-3},
           {"16,1,1", "x>0.26&&x<0.515", 0.255, 1e-6, "centre_x", 0.3875, 0.01},
           {"1,16,1", "exp(-(y-0.513)^2/2e-8)", gauss * 1e-4, 1e-4, "centre_y", 0.513, 1e-4},
           {"16,1,1", "abs(y-0.3)<1e-3", 2e-3, 1e-6, "centre_y", 0.3, 1e-3},
           {"8,8,8", "abs(z-0.5)<1e-8", 2e-8, 1e-4, "centre_z", 0.5, 1e-8},
           {"16,1,1", "1+1e4*(abs(x-0.71)<1e-3)", 21, 1e-6, "centre_x", (0.5 + 20 * 0.71) / 21, 1e-3},
           {"8,8,1", "abs(y-0.3-0.37*x)<1e-5", 2e-5, 5e-3, "centre_y", 0.485, 5e-3},
           {"8,8,8", "(x-0.52)^2+(y-0.47)^2<1e-8", pi * 1e-8, 1e-3, "centre_x", 0.52, 1e-4},
           {"8,8,8", "exp(-" + squared_distance + "/2e-8)", std::pow(gauss * 1e-4, 3), 5e-3, "centre_y", 0.47, 1e-4},
           {"6,6,6", "abs(sqrt" + squared_distance + "-0.3)<1e-3", 4 * pi * 0.09 * 2e-3, 0.01, "centre_x", 0.52,
            0.01}}) {
    for (const std::string sampling : {"random", "quiet"}) {
      expect_feature(feature, loading(feature.cells, feature.profile) + "species.s.loading=" + sampling);
    }
  }
}

TEST_F(Sources, LoadAnObliqueWireWhoseExpressionHasTermsThatCancel) {
  const std::string wire = fmt::format("({0}-(0.48*(x-0.5)+0.6*(y-0.45)+0.64*(z-0.55))^2<1e-6)*({0}<0.09)",
                                       "(x-0.5)^2+(y-0.45)^2+(z-0.55)^2");
  expect_within(0.01, run(2, loading("8,8,8", wire, 2)).at("s.charge").back(), pi * 1e-6 * 0.6);
}

TEST_F(Sources, LeaveAQuietBackgroundAroundAFoilWithoutAField) {
  const auto field_energy = [&](std::string_view others) {
    return run(2, loading("16,4,1", "1+50*(abs(x-0.513)<1e-3)") + "species.s.loading=quiet " + std::string(others))
        .at("field_energy")
        .back();
  };
  const std::string opposite_foil =
      "species.t.{charge=-1,mass=1e60,per_cell=4,loading=quiet} 'species.t.density=50*(abs(x-0.513)<1e-3)'";
  EXPECT_LT(field_energy(opposite_foil), 1e-12 * field_energy(""));
}

TEST_F(Sources, KeepOneCandidateWithTheValueAtItsPlaceWhereTheProfileIsResolved) {
  // A quiet start puts a single candidate in the middle of its cell, where the bell is higher than its mean.
  double sum = 0;
  for (int cell = 0; cell < 8; ++cell) sum += std::exp(-std::pow((cell + 0.5) / 2.5, 2) / 2) / 16;
  const Columns history = run(2, loading("16,1,1", "(x<0.5)*exp(-(16*x/2.5)^2/2)", 1) + "species.s.loading=quiet");
  EXPECT_EQ(history.at("s.count").back(), 8);
  expect_within(1e-13, history.at("s.charge").back(), sum);
}

TEST_F(Sources, LoadAQuietBallAboutItsCentre) {
  const Columns history =
      run(2, loading("20,20,20", "(x-0.5)^2+(y-0.5)^2+(z-0.5)^2<0.16", 8) + "species.s.loading=quiet");
  expect_within(5e-3, history.at("s.charge").back(), 4 * pi / 3 * 0.064);
  for (const char axis : {'x', 'y', 'z'}) EXPECT_NEAR(history.at(fmt::format("s.centre_{}", axis)).back(), 0.5, 2e-3);
}

TEST_F(Sources, InjectNarrowBeamsAndShortPulsesWithTheirChargeAndPlace) {
  for (const Feature& feature : std::vector<Feature>{
           {"16,1,8", "abs(x-0.513)<1e-4", 2e-3, 1e-6, "centre_x", 0.513, 1e-4},
           {"16,1,8", "1+1e5*(abs(x-0.713)<1e-4)", 210, 1e-6, "centre_x", (0.5 + 20 * 0.713) / 21, 1e-3},
           {"8,8,8", "t*((x-0.52)^2+(y-0.47)^2<1e-8)", 50 * pi * 1e-8, 5e-3, "centre_y", 0.47, 1e-4},
           {"1,1,8", "abs(t-3.3)<1e-4", 2e-4, 1e-6, "centre_z", 0.05 * 6.7, 1e-5},
           {"1,1,8", "t>1.3&&t<4.45", 3.15, 1e-6, "centre_z", 0.05 * 7.125, 0.01},
           {"8,8,8", "exp(-(t-3.3)^2/2e-6)*((x-0.5)^2+(y-0.5)^2<0.16)", gauss * 1e-3 * pi * 0.16, 0.01, "centre_z",
            0.05 * 6.7, 1e-4}}) {
    expect_feature(feature, injection(feature.cells, feature.profile));
  }
}

TEST_F(Sources, GiveThinFeaturesTheSameBytesOnAnyRanksAndAfterARestart) {
  const auto deck = [](int steps) {
    return injection("9,7,5", "(1+(t>4.5))*((x-0.3)^2+(y-0.47)^2<0.01)", steps) +
           "'species.s.density=abs(x+0.3*y-0.7)<1e-3' species.s.per_cell=3 reproducible=true "
           "species.t.{charge=1,mass=1e60} species.t.inject.{face=x_hi,per_cell=2,energy_ev=1e75} "
           "'species.t.inject.current_density=abs(y-z)<1e-3' output.history_every=1 ";
  };
  run(1, deck(6));
  const std::string alone = shell.read("out/history.csv");
  run(5, deck(3) + "checkpoint.every=3");
  run(3, "--restart " + deck(6));
  EXPECT_EQ(shell.read("out/history.csv"), alone);
}

TEST_F(Sources, AreRefusedIfTheyCannotGiveTheParticlesOfTheDeck) {
  expect_refusal(loading("16,4,1", "x>2"), "species.s.density", "no particles");
  expect_refusal(loading("16,4,1", "x==0.51"), "species.s.density", "no particles");
  expect_refusal(injection("16,1,8", "t*(x>2)"), "inject.current_density", "0 all over z_lo");
  expect_refusal(injection("64,64,8", "1", 1e12), "species.s.inject.per_cell", "2^53");
  EXPECT_EQ(run(1, loading("16,1,1", "0*sin(x)")).at("s.count").back(), 0);
  EXPECT_EQ(run(1, injection("16,1,8", "t>20")).at("s.count").back(), 0);
}

TEST_F(Sources, LoadHalfOfTheWholeModelBesideAPlaneOfSymmetry) {
  const auto bunch = [](std::string_view wall, double centre) {
    return fmt::format(
        "s.inp fields.boundary={},periodic,periodic species.s.loading=quiet "
        "species.s.bunch.{{count=1e4,charge=1}} species.s.bunch.centre={},0,0 species.s.bunch.size=0.1,0,0",
        wall, centre);
  };
  expect_within(1e-3, run(2, bunch("neumann", 0)).at("s.charge").back(), 0.5);
  // The whole model has two bunches, and the mean of |x| in each is that of a folded normal distribution.
  const Columns beside = run(2, bunch("neumann", 0.1));
  expect_within(1e-12, beside.at("s.charge").back(), 1);
  expect_within(2e-3, beside.at("s.centre_x").back(),
                0.1 * (2 / gauss * std::exp(-0.5) + std::erf(1 / std::numbers::sqrt2)));
  expect_refusal(bunch("conductor", 0.1), "species.s.bunch.size", "15.9% of the bunch");
}

TEST_F(Sources, KeepTheSizeAndEmittanceOfABunchThatCrossesPeriodicFaces) {
  const std::string moving =
      "time.steps=25 output.history_every=1 species.s.loading=quiet species.s.drift=0.05,0,-0.03 "
      "species.s.thermal_speed=1e-9,0,1e-9 ";
  for (const std::string& start : {std::string("s.inp grid.cells=16,1,16 species.s.bunch.{count=2000,charge=1} "
                                               "species.s.bunch.centre=0.4,0.5,0.4 species.s.bunch.size=0.05,0,0.1 "),
                                   loading("16,1,16", "(x<0.75)*(1+50*(x<0.125))*(z>0.125)", 64),
                                   loading("16,1,16", "1e-4+exp(-((x-0.5)^2+(z-0.5)^2)/0.02)", 16)}) {
    SCOPED_TRACE(start);
    const Columns history = run(3, start + moving);
    for (const auto& [axis, speed] : {std::pair{"x", 0.05}, {"z", -0.03}}) {
      const auto column = [&](std::string_view name) { return history.at(fmt::format("s.{}_{}", name, axis)); };
      for (int step = 0; step <= 25; ++step) {
        expect_within(1e-3, column("size")[step], column("size")[0]);
        expect_within(1e-3, column("emittance")[step], column("emittance")[0]);
        EXPECT_NEAR(std::remainder(column("centre")[step] - column("centre")[0] - speed * step, 1), 0, 1e-3);
        EXPECT_NEAR(column("centre")[step], 0.5, 0.5);
      }
    }
  }
}

TEST_F(Sources, MeasureAPlasmaThatFillsAPeriodicBoxFromFaceToFace) {
  const Columns history = run(2, loading("64,1,1", "1+0.8*cos(2*pi*x)", 64) + "species.s.loading=quiet");
  EXPECT_NEAR(history.at("s.centre_x").back(), 0.5, 1e-9);
  expect_within(1e-6, history.at("s.size_x").back(), std::sqrt(1.0 / 12 + 0.8 / (2 * pi * pi)));
}

TEST_F(Sources, FromATableTakeNoMoreMemoryThanTheCheckSays) {
  shell.write("d.inp",
              "grid.cells = 8 8 8\ngrid.hi = 1 1 1\ntime.dt = 1e-13\ntime.steps = 0\n[species.b]\ncharge = -q_e\nmass "
              "= m_e\ntable = t.csv\n");
  // The rows lie along one edge, all in the box that rank 0 has before the grid is balanced.
  const auto write_rows = [&](int rows) {
    std::string text = "x,y,z,ux,uy,uz,weight\n";
    for (int row = 0; row < rows; ++row) {
      text += fmt::format("{0:.18e},0.1,0.1,{0:.18e},{0:.18e},{0:.18e},1\n", 0.12 * (row % 8 + 0.5));
    }
    shell.write("t.csv", text);
  };
  for (const int ranks : {1, 3}) {
    // These two print MiB, first for all ranks together and then for the fullest one.
    const std::string peaks = fmt::format(
        "rondo run -n {} /usr/bin/time -f %M pic d.inp 2>&1 | grep -x '[0-9]*' | "
        "awk '{{ all += $1; if ($1 > most) most = $1 }} END {{ print all / 1024, most / 1024 }}'",
        ranks);
    const std::string estimates = fmt::format(
        R"(pic --check --ranks {} d.inp | awk '$1 == "particles" && $3 == "MiB" {{ print $2, $4 }}')", ranks);
    const auto two_numbers = [&](const std::string& command) {
      std::array<double, 2> numbers{};
      EXPECT_TRUE(std::istringstream(shell.run(command).out) >> numbers[0] >> numbers[1]) << command;
      return numbers;
    };
    write_rows(1);
    const std::array without_rows = two_numbers(peaks);
    write_rows(300'000);
    const std::array used = two_numbers(peaks);
    const std::array estimated = two_numbers(estimates);
    EXPECT_LE(used[0] - without_rows[0], estimated[0]) << ranks << " ranks";
    EXPECT_LE(used[1] - without_rows[1], estimated[1]) << ranks << " ranks";
    EXPECT_GE(used[0] - without_rows[0], estimated[0] / 2) << ranks << " ranks";
  }
}

}  // namespace
}  // namespace rondo::test
