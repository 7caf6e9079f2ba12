// Incompressible Navier-Stokes in a periodic box: pseudo-spectral, with 2/3 dealiasing and the classical Runge-Kutta
// method. docs/examples.md gives the keys and the results.

#include <algorithm>
#include <numbers>

#include <rondo/rondo.hpp>

namespace {

using rondo::Complex;
using rondo::Index3;
using rondo::Vec3;

enum class Start { vortex, random };

const rondo::Key<double> reynolds{
    "flow.reynolds", "1 / viscosity; without it the flow is inviscid", {.optional = true, .above = 0}};
const rondo::Key<Start> start{
    "flow.start",
    "the first field",
    {.fallback = "vortex", .keywords = {"vortex", "random"}, .role = rondo::KeyRole::initial_state}};
const rondo::Key<double> forcing{
    "flow.forcing", "the power put into the longest waves", {.fallback = "0", .at_least = 0}};
const rondo::Key<double> courant{
    "flow.courant", "if given, each step is this many cell crossings", {.optional = true, .above = 0}};
const rondo::Key<std::int64_t> seed{
    "random.seed", "of the random start", {.fallback = "0", .at_least = 0, .role = rondo::KeyRole::initial_state}};

using Fields = std::array<rondo::Field<double>, 3>;
using Spectra = std::array<rondo::SpectralField<>, 3>;

/// A mode of a vector field.
struct Wave {
  Vec3 re;
  Vec3 im;
};

KOKKOS_INLINE_FUNCTION Wave operator+(Wave a, Wave b) { return {a.re + b.re, a.im + b.im}; }
KOKKOS_INLINE_FUNCTION Wave operator*(double factor, Wave a) { return {factor * a.re, factor * a.im}; }
KOKKOS_INLINE_FUNCTION double inner(Wave a, Wave b) { return dot(a.re, b.re) + dot(a.im, b.im); }
KOKKOS_INLINE_FUNCTION Wave curl(Vec3 k, Wave a) { return {-cross(k, a.im), cross(k, a.re)}; }

/// Without divergence, mean or aliased modes.
KOKKOS_INLINE_FUNCTION Wave project(const rondo::Modes& modes, Index3 mode, Wave a) {
  const Vec3 k = modes.k(mode);
  if (!modes.survives_dealiasing(mode) || dot(k, k) == 0) return {};
  return a + -1 / dot(k, k) * Wave{k * dot(k, a.re), k * dot(k, a.im)};
}

/// What a kernel captures of three spectra.
struct Waves {
  explicit Waves(Spectra& spectra) : x(spectra[0].view()), y(spectra[1].view()), z(spectra[2].view()) {}

  KOKKOS_FUNCTION Wave operator()(Index3 m) const {
    return {{x(m).real(), y(m).real(), z(m).real()}, {x(m).imag(), y(m).imag(), z(m).imag()}};
  }
  KOKKOS_FUNCTION void set(Index3 m, Wave a) const {
    x(m) = Complex(a.re.x, a.im.x);
    y(m) = Complex(a.re.y, a.im.y);
    z(m) = Complex(a.re.z, a.im.z);
  }

  rondo::FieldView<Complex> x, y, z;
};

struct Flow {
  explicit Flow(rondo::Job& job)
      : grid(job), viscosity(job.given(reynolds) ? 1 / job[reynolds] : 0), power(job[forcing]) {}

  Fields fields(const std::string& name) const {
    return {{{grid, name + "_x"}, {grid, name + "_y"}, {grid, name + "_z"}}};
  }
  Spectra spectra(const std::string& name) {
    return {fft.spectral_field(name + "_x"), fft.spectral_field(name + "_y"), fft.spectral_field(name + "_z")};
  }

  rondo::Grid grid;
  double viscosity;
  double power;
  rondo::Fft<> fft{grid};
  /// The lowest wavenumber of the box.
  double k0 =
      std::min({fft.modes().axis(0).wavenumber, fft.modes().axis(1).wavenumber, fft.modes().axis(2).wavenumber});
  Fields velocity = fields("velocity");
  Fields product = fields("product");
  Spectra state = spectra("spectrum");
  Spectra stage = spectra("stage");
  Spectra next = spectra("next");
  Spectra work = spectra("work");
};

/// Half the mean square of the velocity, in the modes up to a wavenumber.
double energy_of(Spectra& spectra, double highest = HUGE_VAL) {
  const rondo::Modes modes = spectra[0].modes();
  const Waves u(spectra);
  return sum_over_modes(
      spectra[0],
      KOKKOS_LAMBDA(Index3 m) { return dot(modes.k(m), modes.k(m)) <= highest * highest ? inner(u(m), u(m)) / 2 : 0; });
}

void set_start(Flow& flow, Start kind, std::uint64_t random_seed) {
  const rondo::Geometry geometry = flow.grid.geometry();
  const auto vx = flow.velocity[0].view();
  const auto vy = flow.velocity[1].view();
  for_each_index(
      "vortex", flow.grid.nodes(), KOKKOS_LAMBDA(Index3 node) {
        const auto [x, y, z] = geometry.position(node);
        vx(node) = sin(x) * cos(y) * cos(z);
        vy(node) = -cos(x) * sin(y) * cos(z);
      });
  flow.fft.forward(flow.velocity, flow.state);
  for (int axis = 0; axis < 3 && kind == Start::random; ++axis) flow.state[axis].fill_random(3 * random_seed + axis);

  const rondo::Modes modes = flow.fft.modes();
  const Waves u(flow.state);
  const double k0 = flow.k0;
  for_each_index(
      "first waves", flow.fft.mode_grid().nodes(), KOKKOS_LAMBDA(Index3 m) {
        const double envelope = kind == Start::random ? 0.2 / (1 + dot(modes.k(m), modes.k(m)) / (k0 * k0)) : 1;
        u.set(m, envelope * project(modes, m, u(m)));
      });
}

/// Leaves the modes of velocity x vorticity in `flow.work`, and the velocity in `flow.velocity`.
void find_advection(Flow& flow, Spectra& spectra) {
  const rondo::Modes modes = flow.fft.modes();
  const Waves u(spectra);
  const Waves work(flow.work);
  for_each_index(
      "curl", flow.fft.mode_grid().nodes(), KOKKOS_LAMBDA(Index3 m) { work.set(m, curl(modes.k(m), u(m))); });
  flow.fft.backward(spectra, flow.velocity);
  flow.fft.backward(flow.work, flow.product);

  const Kokkos::Array<rondo::FieldView<double>, 6> f{flow.velocity[0].view(), flow.velocity[1].view(),
                                                     flow.velocity[2].view(), flow.product[0].view(),
                                                     flow.product[1].view(),  flow.product[2].view()};
  for_each_index(
      "product", flow.grid.nodes(), KOKKOS_LAMBDA(Index3 n) {
        const Vec3 product = cross(Vec3{f[0](n), f[1](n), f[2](n)}, Vec3{f[3](n), f[4](n), f[5](n)});
        for (int axis = 0; axis < 3; ++axis) f[3 + axis](n) = product[axis];
      });
  flow.fft.forward(flow.product, flow.work);
}

void advance(Flow& flow, double dt) {
  const rondo::Modes modes = flow.fft.modes();
  const Waves state(flow.state), stage(flow.stage), next(flow.next), advection(flow.work);
  const double viscosity = flow.viscosity;
  const double forced = 2.5 * flow.k0;
  for (int i = 0; i < 4; ++i) {
    Spectra& input = i == 0 ? flow.state : flow.stage;
    find_advection(flow, input);
    // The forced waves grow in proportion to themselves, at the rate that puts in the given power.
    const double growth = flow.power > 0 ? flow.power / (2 * energy_of(input, forced)) : 0;
    const Waves u(input);
    for_each_index(
        "Runge-Kutta", flow.fft.mode_grid().nodes(), KOKKOS_LAMBDA(Index3 m) {
          const double k2 = dot(modes.k(m), modes.k(m));
          const Wave slope =
              project(modes, m, advection(m)) + ((k2 <= forced * forced ? growth : 0) - viscosity * k2) * u(m);
          const Wave sum = (i == 0 ? state(m) : next(m)) + (i % 3 == 0 ? dt / 6 : dt / 3) * slope;
          stage.set(m, state(m) + (i == 2 ? dt : dt / 2) * slope);
          (i == 3 ? state : next).set(m, sum);
        });
  }
}

void record(rondo::Job& job, Flow& flow) {
  if (!job.recording()) return;
  const auto phase = job.phase("diagnostics");
  find_advection(flow, flow.state);
  const rondo::Modes modes = flow.fft.modes();
  const Waves u(flow.state), advection(flow.work);
  const auto& all = flow.state[0];
  const double enstrophy =
      sum_over_modes(all, KOKKOS_LAMBDA(Index3 m) { return dot(modes.k(m), modes.k(m)) * inner(u(m), u(m)) / 2; });
  job.record("energy", energy_of(flow.state));
  job.record("enstrophy", enstrophy);
  job.record("dissipation", 2 * flow.viscosity * enstrophy);
  job.record("transfer",
             sum_over_modes(all, KOKKOS_LAMBDA(Index3 m) { return inner(u(m), project(modes, m, advection(m))); }));
  job.record("spectrum", shell_sums(all, flow.k0, KOKKOS_LAMBDA(Index3 m) { return inner(u(m), u(m)) / 2; }));
}

void taylor_green(rondo::Job& job) {
  job.set_unit("time", "");
  job.set_unit("length", "");
  Flow flow(job);
  if (flow.grid.geometry().nodes() != flow.grid.geometry().cells())
    throw rondo::InputError("fields.boundary must be periodic");
  set_start(flow, job[start], job[seed]);
  record(job, flow);
  const auto show_velocity = [&](rondo::Snapshot& snapshot) {
    flow.fft.backward(flow.state, flow.velocity);
    for (const auto& component : flow.velocity)
      component.store_in(snapshot, {.unit = rondo::units::metre / rondo::units::second});
  };
  for (const rondo::Step step : job.steps(flow.state, show_velocity)) {
    {
      const auto phase = job.phase("advance");
      advance(flow, step.dt);
    }
    record(job, flow);
    if (!job.given(courant)) continue;
    flow.fft.backward(flow.state, flow.velocity);
    double crossings = 0;
    for (int axis = 0; axis < 3; ++axis) {
      crossings += std::max(max(flow.velocity[axis]), -min(flow.velocity[axis])) / flow.grid.geometry().spacing()[axis];
    }
    job.set_dt(job[courant] / crossings);
  }
}

}  // namespace

int main(int argc, char** argv) {
  return rondo::run(argc, argv, taylor_green, {reynolds, start, forcing, courant, seed});
}
