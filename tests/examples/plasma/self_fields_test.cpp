#include <functional>
#include <numbers>

#include "tests/examples/plasma/deck_test.hpp"

namespace rondo::test {
namespace {

class SelfFields : public DeckTest {
 protected:
  /// Evaluates a numpy expression of the last snapshot's particles: x, y, z, ux, uy, uz in units of c, gamma and w.
  double of_particles(std::string_view expression) {
    return std::stod(python(fmt::format(R"(
file = h5py.File(sorted(glob.glob('out/snapshots/*.h5'))[-1])
b = next(iter(file['data'].values()))['particles/b']
x, y, z = (b['position/' + a][()] for a in 'xyz')
ux, uy, uz = (b['momentum/' + a][()] / (b['mass'].attrs['value'] * 299792458) for a in 'xyz')
gamma, w = sqrt(1 + ux**2 + uy**2 + uz**2), b['weighting'][()]
print({}))",
                                        expression)));
  }

  /// Writes a table of Gaussian bunches of 0.01 nC and 1 mm. Each is given as (x in mm, ux, uy), in units of c.
  void write_bunches(std::string_view bunches) {
    python(fmt::format(R"(
cloud = random.default_rng(1).normal(0, 1e-3, (2000, 3))
rest = lambda ux, uy: tile([ux * 299792458, uy * 299792458, 0, 31208], (2000, 1))
rows = [hstack([cloud + [x / 1e3, 0, 0], rest(ux, uy)]) for x, ux, uy in [{}]]
savetxt('bunches.txt', vstack(rows), header='x y z ux uy uz weight'))",
                       bunches));
  }

 private:
  std::string python(std::string_view script) {
    return shell.run(fmt::format("/usr/bin/python3 -c \"import glob, h5py; from numpy import * {}\"", script)).out;
  }
};

constexpr double light_speed = 299792458;
constexpr double electron_volts = 510998.95;
/// 4 pi epsilon0 m c^3 / e, in A.
constexpr double alfven_current = 17045.1;

/// The radii of a cold, uniform electron beam at even times, by the envelope equation. `momentum(t)` is gamma beta, and
/// the charge per length is that of `current` at the speed of light.
std::vector<double> envelope(double radius, double duration, const std::function<double(double)>& current,
                             const std::function<double(double)>& momentum) {
  constexpr int steps = 10'000;
  const double dt = duration / steps;
  std::vector<double> radii{radius};
  double outward = 0;
  for (int step = 0; step < steps; ++step) {
    const double time = (step + 0.5) * dt;
    const double gamma = std::hypot(1, momentum(time));
    outward += dt * 2 * current(time) * light_speed * light_speed / (alfven_current * radius * gamma * gamma);
    radii.push_back(radius += dt * outward / gamma);
  }
  return radii;
}

/// The same over 0.3 m, for a beam of 2 mm that coasts.
std::vector<double> coasting_envelope(double gamma, double current) {
  const double momentum = std::sqrt(gamma * gamma - 1);
  const double beta = momentum / gamma;
  return envelope(
      2e-3, 0.3 / (beta * light_speed), [&](double) { return current / beta; }, [&](double) { return momentum; });
}

double growth_of(const Column& sizes) { return sizes.back() / sizes.front() - 1; }

/// In a square pipe of side a, the mean potential of a round beam is (I / 4 pi epsilon0 v) (1/2 + 2 ln(0.5394 a / r)).
double depression_in_pipe(double current, double radius) {
  return current * 29.98 / std::sqrt(0.99) * (0.5 + 2 * std::log(0.5394 * 0.01 / radius));
}

const std::string small_beam =
    "coasting_beam.inp grid.cells=48,48,1 grid.lo=-0.004,-0.004,0 grid.hi=0.004,0.004,1 species.b.per_cell=16 ";

TEST_F(SelfFields, SpreadALoadedBeamAsTheEnvelopeEquationDoes) {
  expect_within(0.005, 2 * last("b.size_x", "coasting_beam.inp"), 2.26e-3);
  for (const auto& [gamma, current] : {std::pair{1.03, 1e-3}, {1.5, 0.1}, {100.0, 1e5}}) {
    const Columns history =
        run(2, fmt::format("{} constants.gamma={} constants.current={}", small_beam, gamma, current));
    expect_within(0.02, growth_of(history.at("b.size_x")), growth_of(coasting_envelope(gamma, current)));
  }
}

TEST_F(SelfFields, AreTheSameForEachShapeWallAndDirection) {
  for (const std::string_view change :
       {"species.b.shape=2", "species.b.shape=3 'species.b.drift=0,0,-gamma*v'",
        "fields.boundary=conductor,conductor,periodic", "grid.cells=48,48,4",
        "'electrode.pipe.inside=x^2+y^2>0.0036^2' time.steps=20 time.dt=0.3/v/20",
        "grid.cells=24,24,1 grid.lo=0,0,0 fields.boundary_lo=neumann,neumann,periodic species.b.shape=2"}) {
    SCOPED_TRACE(change);
    // An override may be given once, so the later of two is put into the deck.
    shell.run(
        "sed -i 's/^cells.*/cells = 48 48 1/; s/0\\.016/0.004/g; s/^per_cell.*/per_cell = 16/' coasting_beam.inp");
    const Columns history = run(2, fmt::format("coasting_beam.inp {}", change));
    expect_within(0.03, growth_of(history.at("b.size_x")), growth_of(coasting_envelope(10, 100)));
  }
}

TEST_F(SelfFields, FadeAsABeamIsAcceleratedFromRest) {
  constexpr double field = 1e7;
  const double duration = 1e-9;
  const Columns history = run(2, small_beam +
                                     "species.b.drift=0,0,0 constants.current=4 fields.external_e=0,0,-1e7 "
                                     "time.dt=2.5e-12 time.steps=400");
  const auto momentum = [](double t) { return field * light_speed * t / electron_volts; };
  const auto charge = [](double) { return 4 / std::sqrt(0.99); };
  expect_within(0.03, growth_of(history.at("b.size_x")), growth_of(envelope(2e-3, duration, charge, momentum)));
}

TEST_F(SelfFields, SpreadAnInjectedBeamAndSlowItByItsPotential) {
  double squares = 0;
  const std::vector<double> radii = coasting_envelope(10, 100);
  for (const double radius : radii) squares += radius * radius / static_cast<double>(radii.size());
  const Columns history = run(2, "injected_beam.inp");
  expect_within(0.15, 2 * history.at("b.size_x").back() - 2e-3, std::sqrt(squares) - 2e-3);

  const double depression = depression_in_pipe(100, std::sqrt(squares));
  // The two end plates take it away over a cell each, of 30.
  const double volts = -history.at("kinetic_energy").back() / history.at("b.charge").back();
  expect_within(0.05, 9 * electron_volts - volts, depression * 29 / 30);
}

TEST_F(SelfFields, OfABeamThatMeetsAnotherAddUp) {
  // Beams of opposite charge that meet pull one another with 1 + beta^2, and each pushes itself with 1 - beta^2.
  const Columns history = run(
      2, small_beam +
             "constants.gamma=2 constants.current=1e-3 species.p.charge=q_e species.p.mass=m_e species.p.per_cell=16 "
             "species.p.loading=quiet 'species.p.density=(x^2+y^2<r0^2)*current/(q_e*v*pi*r0^2)' "
             "'species.p.drift=0,0,-gamma*v'");
  expect_within(0.03, growth_of(history.at("b.size_x")), -6 * growth_of(coasting_envelope(2, 1e-3)));
}

/// The rms of gamma v across a long Gaussian bunch of 0.1 nC and 1 mm, times 1 mm over c, after it has flown for
/// `time`.
double emittance_of_bunch(double gamma, double time) {
  const double peak_field = 1e-10 / std::sqrt(2 * std::numbers::pi) / 1e-6 * 2 * 8.98755e9;
  return peak_field * std::sqrt(std::log(4.0 / 3) / 4 / std::sqrt(3)) / (gamma * gamma) * light_speed * time /
         electron_volts * 1e-3;
}

TEST_F(SelfFields, OfABunchAreThoseOfItsRestFrameInAnyDirection) {
  const std::string bunch =
      "fast_bunch.inp fields.solver=electrostatic grid.cells=48,48,48 'grid.hi=8*s,8*s,8*s' time.dt=s/c/2 "
      "time.steps=2 output.history_every=2 ";
  const auto across = [&](const std::string& drift) {
    const Columns history = run(2, fmt::format("{} 'species.b.drift={}'", bunch, drift));
    return history.at("b.emittance_y").back();
  };
  // The part of the kick that is not proportional to y is the emittance. By symmetry no direction changes it.
  const double along_z = across("0,0,9.95*c");
  expect_within(0.01, across("-9.95*c,0,0"), along_z);
  expect_within(0.03, across("9.95*c*0.6,0,-9.95*c*0.8"), along_z);
  // The correlation of y with the kick has the square (1/4)^2 (3^(1/2) / 2) / (ln(4/3) / 4).
  const double uncorrelated = std::sqrt(1 - std::sqrt(3) / (8 * std::log(4.0 / 3)));
  expect_within(0.1, along_z, uncorrelated * emittance_of_bunch(10, 1e-3 / light_speed));
}

TEST_F(SelfFields, HaveNoPartInTheNoiseOfAWarmPlasmaThatDrifts) {
  // The box is 100 skin depths long. A drift along it changes no field.
  const std::string plasma =
      "open_plasma.inp fields.boundary=periodic,periodic,periodic grid.cells=1600,1,1 'grid.hi=1600*h,1,1' "
      "time.steps=0 ";
  for (const std::string solver : {"fields.solver=yee", "fields.solver=electrostatic"}) {
    expect_within(0.01, last("field_energy", plasma + solver + " species.e.drift=3*c,0,0"),
                  last("field_energy", plasma + solver));
  }
}

TEST_F(SelfFields, AlongAModulatedBeamAreThoseOfItsRestFrame) {
  // The force is proportional to the depth. That of charges at rest would be tens of times as strong.
  const auto energy_spread = [&](const std::string& current) {
    run(2,
        "injected_beam.inp grid.cells=12,12,150 time.dt=0.3/v/150 time.steps=140 output.snapshot_every=140 "
        "species.b.inject.per_cell=16 'species.b.inject.current_density=(x^2+y^2<r0^2)*current/(pi*r0^2)*" +
            current + "'");
    return of_particles("uz[z < 0.2].std()");
  };
  expect_within(0.2, energy_spread("(1+0.5*sin(v*t/0.004))"), energy_spread("(1+sin(v*t/0.004))") / 2);
}

TEST_F(SelfFields, OfEachBunchInATableAreThoseOfItsOwnVelocity) {
  for (const std::string solver : {"electrostatic", "yee"}) {
    const auto kick_along = [&](std::string_view bunches) {
      write_bunches(bunches);
      run(2, "bunch_table.inp fields.solver=" + solver);
      return of_particles("ux[x > 0].std()");
    };
    const double alone = kick_along("(12, 10, 0)");
    for (const std::string other : {"(-12, -10, 0)", "(-12, 2, 0)", "(-12, 0, 10)", "(-12, 100, 0), (-6, 3, 0)"}) {
      SCOPED_TRACE(solver + other);
      expect_within(0.1, kick_along("(12, 10, 0), " + other), alone);
    }
  }
}

/// The mean field along the flight, in V/m, that one bunch of `write_bunches` has in another that is `distance` ahead.
double field_between_bunches(double gamma, double distance) {
  constexpr double variance = 2 * 2e-6;
  double integral = 0;
  for (int i = -1000; i < 2000; ++i) {
    const double q = variance * std::exp(i / 100.0);
    const double along = gamma * gamma * variance + q;
    integral += q / 100 * std::exp(-std::pow(gamma * distance, 2) / along) / (std::pow(along, 1.5) * (variance + q));
  }
  return 8.98755e9 * 1e-11 * 2 * std::numbers::inv_sqrtpi * gamma * distance * integral;
}

TEST_F(SelfFields, FollowTheEnergyAlongABunchWithNoGapInItsSpectrum) {
  // From tail to head, gamma v / c rises from 2 to 50 over 65 bunches that overlap.
  const auto momentum = [](int bunch) { return 10 * std::pow(5, bunch / 32.0); };
  write_bunches("(i / 2, 10 * 5 ** (i / 32), 0) for i in range(-32, 33)");
  run(2, "bunch_table.inp fields.boundary=open,open,open time.steps=1 output.snapshot_every=1");
  for (const int bunch : {-32, -20, 0, 16, 32}) {
    double field = 0;
    for (int other = -32; other <= 32; ++other)
      field += field_between_bunches(std::hypot(1, momentum(other)), (bunch - other) * 0.5e-3);
    const double gain = of_particles(fmt::format("ux[abs(ux / {0} - 1) < 1e-3].mean() - {0}", momentum(bunch)));
    expect_within(0.05, gain * electron_volts / (light_speed * 9e-13), field);
  }
}

TEST_F(SelfFields, GiveASpreadingBeamTheEnergyThatItsFieldsLose) {
  const Columns history = run(2, small_beam + "constants.current=300");
  const auto change = [&](const std::string& column) { return history.at(column).back() - history.at(column).front(); };
  expect_within(0.01, change("kinetic_energy"), -change("field_energy"));
}

TEST_F(SelfFields, DoNotThrowTheFrontOfAnInjectedBeamAhead) {
  // As charges at rest, those behind would give the front 15 times the depression.
  run(2, "injected_beam.inp time.steps=25 output.snapshot_every=25");
  EXPECT_LT(of_particles("gamma.max() - 10") * electron_volts, 0.05 * depression_in_pipe(100, 2e-3));
}

TEST_F(SelfFields, SlowEachPartOfAnInjectedPulseByItsOwnPotential) {
  run(2,
      "injected_beam.inp grid.cells=16,16,40 grid.hi=0.005,0.005,0.2 time.dt=0.005/v time.steps=32 "
      "output.snapshot_every=32 species.b.inject.per_cell=8 "
      "'species.b.inject.current_density=(x^2+y^2<r0^2)*current/(pi*r0^2)*exp(-((v*t-0.07)/0.02)^2/2)'");
  // Each half of a Gaussian pulse has the peak current over the root of 2 on average.
  for (const std::string_view half : {"z < 0.09", "z > 0.09"}) {
    expect_within(0.1, of_particles(fmt::format("10 - average(gamma[{0}], weights=w[{0}])", half)) * electron_volts,
                  depression_in_pipe(100 / std::sqrt(2), 2e-3));
  }
}

TEST_F(SelfFields, TakeNoEnergyFromAPulseThatEntersThroughNoConductor) {
  for (const std::string_view ends : {"neumann", "open", "periodic"}) {
    SCOPED_TRACE(ends);
    run(2, fmt::format("injected_beam.inp grid.cells=16,1,40 grid.hi=0.005,0.005,0.1 time.dt=0.0025/v time.steps=32 "
                       "fields.boundary=conductor,periodic,{} output.snapshot_every=32 "
                       "'species.b.inject.current_density=(x^2<r0^2)*1e6*exp(-((v*t-0.04)/0.01)^2/2)'",
                       ends));
    // A conductor would take the potential depression, which is 2.5 kV at the peak.
    EXPECT_LT(of_particles("abs(gamma - 10).max()") * electron_volts, 250);
  }
}

TEST_F(SelfFields, ThatTheYeeGridWouldSpoilAreRefused) {
  const std::string bunch =
      "fast_bunch.inp grid.cells=16,16,32 'grid.lo=-5*s,-5*s,-8*s' 'grid.hi=5*s,5*s,8*s' 'time.dt=0.28*s/c' "
      "fields.boundary=conductor,conductor,periodic time.steps=700 output.history_every=700 constants.gamma=50 "
      "species.b.bunch.count=4000 species.b.bunch.charge=";
  expect_refusal(bunch + "1.2e-8", "take fields.solver = electrostatic, or at least 1.1 times as many grid.cells");
  expect_refusal(bunch +
                     "1.2e-8 fields.external_b=0,0,1e-9 species.other.charge=q_e species.other.mass=m_e "
                     "species.other.density=1 species.other.per_cell=1",
                 "dispersion");
  // Just below the limit, the size is wrong by less than 5%.
  expect_within(0.05, last("b.size_x", bunch + "1e-8"), last("b.size_x", bunch + "1e-8 fields.solver=electrostatic"));
}

TEST_F(SelfFields, AreShieldedInAPlasmaThatIsWiderThanItsSkinDepth) {
  const Columns history =
      run(2,
          "two_stream.inp constants.v=3*c constants.omega=2e9 grid.cells=64,4,1 'grid.hi=2*pi/k,0.4,1' "
          "species.left.per_cell=8 species.right.per_cell=8 species.left.loading=random time.steps=400 "
          "output.history_every=400");
  const auto energy = [&](std::size_t row) {
    return history.at("field_energy").at(row) + history.at("kinetic_energy").at(row);
  };
  expect_within(0.005, energy(1), energy(0));
}

TEST_F(SelfFields, CountASlowReturnCurrent) {
  const auto slab = [](std::string_view name, std::string_view charge, double density, std::string_view drift) {
    return fmt::format(
        "species.{0}.charge={1} species.{0}.mass=m_e species.{0}.per_cell=16 species.{0}.loading=quiet "
        "'species.{0}.drift=0,0,{3}' "
        "'species.{0}.density={2}*(x^2+y^2<r0^2)*current/(q_e*v*pi*r0^2)' ",
        name, charge, density, drift);
  };
  const std::string neutral = small_beam + "constants.current=1 time.steps=20 " +
                              slab("e", "-q_e", 20, "-v/20/sqrt(1-(v/20/c)^2)") + slab("i", "q_e", 21, "0");
  // Without the return current, the beam would pinch by 3%.
  EXPECT_LT(std::abs(growth_of(run(2, neutral + "time.dt=2e-11").at("b.size_x"))), 1e-4);
}

TEST_F(SelfFields, LeaveSlowBeamsAndHotPlasmasElectrostatic) {
  for (const std::string deck :
       {"beam_injection.inp time.steps=200 species.beam.inject.per_cell=2",
        "thermal_walls.inp grid.cells=16,16,16 species.electrons.thermal_speed=c,c,c time.steps=8"}) {
    run(2, deck + " output.snapshot_every=200");
    EXPECT_EQ(
        shell
            .run("ls out/snapshots/*.h5 | tail -1 | xargs /usr/bin/python3 -c \"import h5py, sys; "
                 "print(next(iter(h5py.File(sys.argv[1])['data'].values()))['meshes/B/x'].id.get_storage_size())\"")
            .out,
        "0\n");
  }
}

TEST_F(SelfFields, GiveTheSameBytesOnAnyRanksAndAcrossARestart) {
  const std::string beam = "injected_beam.inp grid.cells=8,8,10 ";
  expect_same_bytes_across_restart(beam + "'species.b.inject.current_density=1e6*(t<2e-10)' fields.external_b=0,0.01,0",
                                   9, 12);
  expect_same_bytes_across_restart(beam +
                                       "species.b.inject.energy_ev=1 fields.potential_hi=0,0,1e6 constants.current=0.1 "
                                       "'electrode.ring.inside=z>0.2&&x^2+y^2>1e-5' electrode.ring.potential=1e6",
                                   6, 14);
  write_bunches("(12, 10, 0), (-12, -10, 0), (0, 2, 0)");
  expect_same_bytes_across_restart("bunch_table.inp", 2, 4);
}

}  // namespace
}  // namespace rondo::test
