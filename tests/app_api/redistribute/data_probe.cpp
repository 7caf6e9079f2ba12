// Whole jobs for data_jobs_test.cpp. The key `scenario` chooses one.

#include <fmt/format.h>
#include <sys/resource.h>

#include <chrono>
#include <cstdio>
#include <map>
#include <thread>

#include <rondo/rondo.hpp>

#include "app_api/grid/grid_state.hpp"

namespace {

using namespace rondo;

void set_nodes(Field<double>& field, const Box& nodes, double value) {
  const FieldView<double> view = field.view();
  for_each_index("set", intersection(nodes, field.grid().nodes()), KOKKOS_LAMBDA(Index3 node) { view(node) = value; });
}

void skip_a_fill(Job& job, Grid& grid) {
  const Field<double> u(grid, "u");
  if (grid.ranks().rank() != 1) u.fill_halo();  // the fill that is skipped
  job.world().barrier();
}

void fill_another_field(Job& /*job*/, Grid& grid) {
  const Field<double> u(grid, "u");
  const Field<double> v(grid, "v");
  (grid.ranks().rank() == 0 ? u : v).fill_halo();  // the fill of different fields
}

/// Rank 1 lends a plane of nodes and gets nothing in return. It changes them after an exception, and rank 0 comes to
/// read them only then.
void throw_while_lending(Job& job, Grid& grid) {
  Field<double> u(grid, "u");
  const std::array patch{u.patch()};
  const Box second = grid.subdomains()[1];
  const Box plane = second.with(2, second.lo.z, second.lo.z + 1);
  detail::Redistribution plan(detail::GridState::of(grid).peers, std::array{Box{}, plane}, std::array{plane, Box{}});
  const auto start = [&] {
    return plan.start<double>(detail::Direction::forward, patch, patch, u.call("lend", Caller::current()));
  };
  int word = 0;
  if (grid.ranks().rank() == 0) {
    auto pending = start();
    job.world().receive(word, 1);
    pending.finish();
    fmt::print("the plane has arrived\n");
    std::fflush(stdout);
    return;
  }
  try {
    const auto pending = start();
    throw Error("the first failure");
  } catch (const Error&) {
    set_nodes(u, grid.nodes(), -1);
    job.world().send(word, 0);
    // This leaves rank 0 the time to go wrong.
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    throw;
  }
}

/// The second rank writes one node, and only the first interpolates beside it.
void never_fill(Job& job, Grid& grid) {
  Field<double> u(grid, "u");
  const Geometry geometry = grid.geometry();
  const FieldView<double> view = u.view();
  const Index3 source = grid.subdomains()[1].lo;
  const Index3 beside = source - Index3{0, 0, 1};
  for (const Step step : job.steps()) {
    set_nodes(u, {source, source + Index3{1, 1, 1}}, step.time);
    for_each_index(
        "probe", intersection(grid.cells(), {beside, beside + Index3{1, 1, 1}}),
        KOKKOS_LAMBDA(Index3 cell) { Shape<1>(geometry, geometry.position(cell, {0.5, 0.5, 0.5})).interpolate(view); });
  }
}

void add_random_particles(Particles& particles, std::int64_t first, std::int64_t count, double height) {
  std::vector<Particle> made;
  for (std::int64_t id = first; id < first + count; ++id) {
    const Vec3 draws = Random{1}.uniform(id);
    made.push_back(
        {{draws.x, draws.y, height * draws.z}, Random{2}.uniform(id), draws.x, static_cast<std::uint64_t>(id)});
  }
  particles.add(made);
}

/// Prints a sum whose bits depend on the order of every addition and of the particles.
void print_bits(Job& job, Grid& grid) {
  Particles dust(grid, "dust");
  add_random_particles(dust, 5000 * grid.ranks().rank(), 5000, 1);
  Field<double> density(grid, "density");
  Fft<double> fft(grid);
  for (int step = 0; step < 3; ++step) {
    const ParticleView before = dust.view();
    Kokkos::parallel_for(
        "drift", Range(0, dust.size()),
        KOKKOS_LAMBDA(std::int64_t p) { before.set_position(p, before.position(p) + 0.05 * before.momentum(p)); });
    dust.migrate();
  }
  const ParticleView view = dust.view();
  deposit(dust, 1, density, KOKKOS_LAMBDA(std::int64_t p) { return view.weight(p); });
  fft.filter(density, KOKKOS_LAMBDA(Vec3 k) { return 1 / (1 + dot(k, k)); });
  const FieldView<double> values = density.view();
  const Box nodes = grid.nodes();
  const double low_bits = global_sum(
      "low bits", job.world(), nodes.size(), KOKKOS_LAMBDA(std::int64_t i) { return fmod(values(nodes.at(i)), 1e-9); });
  if (job.world().rank() == 0) fmt::print("bits {:a}\n", low_bits);
}

double peak_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return 1024.0 * static_cast<double>(usage.ru_maxrss);
}

/// Prints by how much the first rank's peak memory grows, per particle, when a balance takes half of its particles.
void balance_a_heap(Job& /*job*/, Grid& grid) {
  constexpr std::int64_t count = 2'000'000;
  constexpr std::int64_t batch = 20'000;
  Particles dust(grid, "dust");
  if (grid.ranks().rank() == 0) {
    dust.reserve(count);
    for (std::int64_t first = 0; first < count; first += batch) add_random_particles(dust, first, batch, 0.499);
  }
  dust.count_by_cell();
  const double before = peak_bytes();
  Balancer(grid).balance(std::array<const Particles*, 1>{&dust});
  if (grid.ranks().rank() > 0) return;
  fmt::print("kept {:.1f} grew {:.0f}\n", static_cast<double>(dust.size()) / count, (peak_bytes() - before) / count);
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)(Job&, Grid&)> scenarios{{"skip_a_fill", skip_a_fill},
                                                               {"fill_another_field", fill_another_field},
                                                               {"throw_while_lending", throw_while_lending},
                                                               {"never_fill", never_fill},
                                                               {"print_bits", print_bits},
                                                               {"balance_a_heap", balance_a_heap}};
  const Key<std::string> scenario{"probe.scenario", "what to do"};
  const auto simulate = [&](Job& job) {
    Grid grid(job);
    if (!job.checking()) scenarios.at(job[scenario])(job, grid);
  };
  return run(argc, argv, simulate, {{"probe", {scenario}}});
}
