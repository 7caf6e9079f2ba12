// A program that measures fields and particles of its own, whose values are known, on a grid that moves in every step.

#include <algorithm>
#include <vector>

#include <rondo/rondo.hpp>

namespace {

using rondo::Vec3;

/// Sets each component, at its own place, to its number from 1 times (x + 2 y + 3 z) t^2.
void set_ramp(rondo::Field<Vec3>& field, double time) {
  const rondo::Geometry geometry = field.grid().geometry();
  const rondo::FieldView<Vec3> values = field.view();
  rondo::for_each_index(
      "ramp", field.grid().nodes(), KOKKOS_LAMBDA(rondo::Index3 node) {
        for (int component = 0; component < 3; ++component) {
          Vec3 shift;
          for (int axis = 0; axis < 3; ++axis) shift[axis] = is_staggered(values.centring, component, axis) ? 0.5 : 0;
          values(node)[component] = (component + 1) * dot(geometry.position(node, shift), {1, 2, 3}) * time * time;
        }
      });
}

rondo::ParticleExpression momentum_along_x() {
  return rondo::ParticleExpression::of(KOKKOS_LAMBDA(const rondo::ParticleState& one) { return one.momentum.x; });
}

void simulate(rondo::Job& job) {
  rondo::Grid grid(job);
  rondo::Field<Vec3> ramp(grid, "ramp", rondo::Centring::faces);
  rondo::Particles dust(grid, "dust");
  std::vector<rondo::Particle> grains;
  for (unsigned i = 0; i < 10 && job.is_root(); ++i) grains.push_back({{0.1 * i, 0.5, 0.5}, {1.0 * i}, 1.0 + i, i});
  dust.add(grains);
  dust.migrate();

  job.set_unit("time", "1/ω, in a lab");
  job.set_unit("length", "");
  rondo::Probe line(job, grid, {.name = "line", .from = {0, 0, 0}, .to = {1, 1, 1}, .points = 8}, {{ramp, {}, "T"}});
  rondo::Average mean(job, grid, {.name = "mean", .every = 20, .steps = 15}, {ramp});
  rondo::Histogram speeds(job, {"speeds", {{momentum_along_x(), 1, 9, 2}}}, dust, 1);
  const rondo::ResultTable seen(job, "seen/dust", {"id", "note"});
  const auto measure = [&](const rondo::Step& step) {
    line.record();
    speeds.record();
    mean.observe(step);
    for (const rondo::Particle& grain : dust.copy_to_host()) seen.add(step.time, grain.id, {grain.id, "a, \"b\""});
  };

  measure(job.step());
  for (const rondo::Step step : job.steps(dust, line, mean, speeds)) {
    std::vector boxes(grid.subdomains().begin(), grid.subdomains().end());
    std::ranges::rotate(boxes, boxes.begin() + 1);
    grid.move_to(boxes);
    set_ramp(ramp, step.time);
    measure(step);
    job.set_dt(step.number % 2 == 0 ? 1 : 2);
  }
}

}  // namespace

int main(int argc, char** argv) { return rondo::run(argc, argv, simulate); }
