// A simulation with a key of every type. It prints what it reads and records what a test can predict.

#include <Kokkos_Core.hpp>
#include <fmt/format.h>

#include <chrono>
#include <cmath>
#include <ctime>
#include <thread>

#include <rondo/job.hpp>

namespace {

using rondo::Key;
using Host = Kokkos::DefaultHostExecutionSpace;

enum class Wall { open, closed };

const Key<double> rate{"toy.rate", "growth, in 1/s", {.fallback = "1/3", .above = 0, .at_most = 10}};
const Key<int> items{"toy.items", "how many there are", {.fallback = "1024", .at_least = 0}};
const Key<rondo::Vec3> origin{"toy.origin", "in m", {.fallback = "0 0 0"}};
const Key<std::array<Wall, 3>> walls{
    "toy.walls", "per axis", {.fallback = "open open open", .keywords = {"open", "closed"}}};
const Key<std::string> title{"toy.title", "printed at the start", {.optional = true}};
const Key<rondo::Profile> source{"toy.source", "summed over x = 0, 1, 2...", {.fallback = "0", .at_least = 0}};
const Key<bool> record_start{"toy.record_start", "whether step 0 has values", {.fallback = "true"}};
const Key<int> stop_at{"toy.stop_at", "the step that leaves the loop", {.fallback = "-1"}};
const Key<int> nap_ms{"toy.nap_ms", "how long some ranks sleep in each step", {.fallback = "0"}};
const Key<rondo::Profile> nappers{"toy.nappers", "whether rank x is one of them", {.fallback = "x == 0"}};
const Key<int> compute_ms{"toy.compute_ms", "the CPU time that every rank uses in each step", {.fallback = "0"}};
const Key<bool> neighbours{
    "toy.neighbours", "whether each step needs the ranks before and after", {.fallback = "false"}};
const Key<double> broken{"toy.log_on_last_rank", "has its log recorded there in step 2", {.optional = true}};
const Key<double> growth{"toy.dt_growth", "rank r asks for r + 1 times this multiple of dt", {.optional = true}};
const Key<std::string> array{"toy.array", "records one more number in each step", {.optional = true}};
const Key<double> mass{"body.*.mass", "in kg", {.above = 0}};
const Key<double> spin{"body.*.motion.spin", "in 1/s", {.fallback = "7"}};

rondo::KeyGroup item_keys() {
  return {"items", {items}, [](const rondo::Parameters& deck) {
            if (deck[items] < deck.ranks()) deck.refuse(items, "there are fewer items than ranks");
            if (deck[items] == deck.ranks()) deck.warn(items, "each rank has only one");
            const double bytes = 1024.0 * deck[items];
            return rondo::MemoryEstimate{bytes, bytes / deck.ranks()};
          }};
}

void print_parameters(const rondo::Job& job) {
  const rondo::Vec3 at = job[origin];
  fmt::print("origin {} {} {}\n", at.x, at.y, at.z);
  fmt::print("closed walls {}\n", std::ranges::count(job[walls], Wall::closed));
  if (job.given(title)) fmt::print("title {}\n", job[title]);
  for (const std::string& name : job.instances("body")) {
    fmt::print("body {} {} {}\n", name, job[mass.of(name)], job[spin.of(name)]);
  }
  fmt::print("steady source {}\n", job[source].is_steady());
  fmt::print("reproducible {}\n", job.reproducible());
  const bool has_threads = std::string_view(Host::name()) != "Serial";
  fmt::print("idle cores {}\n", has_threads ? job.runtime().cores() - Host().concurrency() : 0);
}

/// Each rank takes every size-th item, on all its threads.
double sum_source(const rondo::Job& job) {
  const rondo::Profile profile = job[source];
  if (profile.is_constant()) return profile({}) * job[items];

  const int rank = job.world().rank();
  const int size = job.world().size();
  const double time = job.step().time;
  double sum = 0;
  Kokkos::parallel_reduce(
      Kokkos::RangePolicy<Host>(0, job[items]),
      [=](int i, double& partial) { partial += i % size == rank ? profile({static_cast<double>(i), 0, 0}, time) : 0; },
      sum);
  return job.world().allreduce(sum);
}

void compute_and_exchange(const rondo::Job& job) {
  for (const std::clock_t end = std::clock() + job[compute_ms] * CLOCKS_PER_SEC / 1000; std::clock() < end;) {
  }
  const rondo::Communicator& world = job.world();
  for (const int other : {world.rank() - 1, world.rank() + 1}) {
    if (!job[neighbours] || other < 0 || other == world.size()) continue;
    world.send({}, other);
    world.receive({}, other);
  }
}

void simulate(rondo::Job& job) {
  const auto record = [&] {
    job.record("grown", job[rate] * job.step().time);
    job.record("source", sum_source(job));
  };

  if (job.world().rank() == 0) print_parameters(job);
  if (job[record_start]) record();
  for (const rondo::Step step : job.steps()) {
    const auto outer = job.phase("work");
    if (job[nappers]({static_cast<double>(job.world().rank()), 0, 0}) != 0) {
      const auto inner = job.phase("nap");
      std::this_thread::sleep_for(std::chrono::milliseconds(job[nap_ms]));
    }
    compute_and_exchange(job);
    if (job.recording()) record();
    if (job.given(growth)) job.set_dt(step.dt * job[growth] * (job.world().rank() + 1));
    if (job.given(array)) job.record(job[array], std::vector(step.number, step.dt));
    if (job.given(broken) && step.number == 2 && job.world().rank() == job.ranks() - 1) {
      job.record("log", std::log(job[broken]));
    }
    if (step.number == job[stop_at]) break;
  }
}

}  // namespace

int main(int argc, char** argv) {
  const Key<double> dt{"time.dt", "in s", {.fallback = "0.5", .above = 0}};
  const rondo::KeyGroup no_grid{"grid", {}};
  const rondo::KeyGroup bodies{"bodies", {item_keys(), mass, spin}};
  return rondo::run(argc, argv, simulate,
                    {dt, rate, item_keys(), origin, walls, title, source, record_start, stop_at, nap_ms, nappers,
                     compute_ms, neighbours, broken, growth, array, bodies, no_grid});
}
