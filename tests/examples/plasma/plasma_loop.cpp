// The loop of `pic`, with one thing done out of the ordinary after the fourth step has been recorded.

#include <rondo/plasma.hpp>

namespace {

enum class Event { none, sweep, double_weights, leave, fail };

const rondo::Key<Event> event{
    "event", "what happens", {.keywords = {"none", "sweep", "double_weights", "leave", "fail"}}};

void double_weights(rondo::Species& species) {
  const rondo::ParticleView view = species.particles().view();
  Kokkos::parallel_for(
      rondo::Range(0, species.particles().size()), KOKKOS_LAMBDA(std::int64_t p) { view.weight(p) *= 2; });
}

void simulate(rondo::Job& job) {
  rondo::Plasma plasma(job);
  if (job[event] == Event::sweep && job.world().rank() == 0) plasma.species();
  plasma.start();
  plasma.record();
  for (const rondo::Step step : job.steps(plasma)) {
    plasma.advance(step);
    plasma.record();
    if (step.number != 4) continue;
    if (job[event] == Event::double_weights) double_weights(plasma.species().front());
    if (job[event] == Event::leave) break;
    if (job[event] == Event::fail) throw rondo::Error("the program has failed");
  }
}

}  // namespace

int main(int argc, char** argv) { return rondo::run(argc, argv, simulate, {rondo::field_solver_keys(), event}); }
