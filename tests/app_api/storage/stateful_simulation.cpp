// A simulation with every kind of state that a program can store. It can also die or signal itself in a given step,
// where step -1 is its set-up.

#include <unistd.h>

#include <chrono>
#include <csignal>
#include <fstream>
#include <thread>
#include <utility>

#include <rondo/rondo.hpp>

#include "tests/app_api/storage/faulty_disk.hpp"

namespace {

using rondo::Index3;
using rondo::Key;
using rondo::Vec3;

enum class Mistake { none, same_name, differing_value, further_value, refusal };
enum class Part { none, field, complex_field, weight, attribute, value, shown_field };

// These say how the run goes and not what it computes, so they stand where a restart lets them change.
const Key<int> nap_ms{"output.nap_ms", "how long each step takes", {.fallback = "0"}};
const Key<int> pause_at{"output.pause_at", "the step that waits for a file named go", {.fallback = "0"}};
const Key<int> die_at{
    "output.die_at", "the step that kills the last rank, unless a file named died exists", {.fallback = "0"}};
const Key<int> throw_at{"output.throw_at", "the step that throws", {.fallback = "0"}};
const Key<int> throwing_rank{"output.throwing_rank", "the only rank that throws", {.optional = true}};
const Key<rondo::test::DiskFault> disk{
    "output.disk", "what the disk does", {.fallback = "none", .keywords = {"none", "stall", "quota", "kill"}}};
const Key<int> disk_rank{"output.disk_rank", "the rank to which it does that", {.fallback = "0"}};
const Key<int> good_calls{"output.good_calls", "after how many calls it does that", {.fallback = "0"}};
const Key<bool> counts_bytes{
    "output.counts_bytes", "whether each rank prints what it has written and read", {.fallback = "false"}};
const Key<int> deadlock_at{"output.deadlock_at", "the step in which all ranks wait for a message", {.fallback = "0"}};
const Key<Mistake> mistake{
    "output.mistake",
    "in what the program keeps",
    {.fallback = "none", .keywords = {"none", "same_name", "differing_value", "further_value", "refusal"}}};
const Key<Part> spoiled{
    "output.spoiled",
    "the part that gets a NaN in step 3, on the last rank",
    {.fallback = "none",
     .keywords = {"none", "field", "complex_field", "weight", "attribute", "value", "shown_field"}}};
const Key<int> fewest_cells{"output.fewest_cells", "that the set-up accepts along x", {.fallback = "1"}};
const Key<int> leave_at{"output.leave_at", "the step that leaves the loop", {.fallback = "0"}};
const Key<bool> guarded{"output.guarded", "whether to record only if the step has a row", {.fallback = "false"}};
const Key<bool> average{"output.average",
                        "whether snapshots get a mean that is 0/0 with no step since the last one",
                        {.fallback = "false"}};
const Key<int> wide{"output.wide", "the length of a further array to record", {.fallback = "0"}};
const Key<bool> odd_names{
    "output.odd_names", "whether snapshots get names that openPMD forbids", {.fallback = "false"}};
const Key<std::string> trace{"output.trace", "a file that the set-up writes", {.optional = true}};
const Key<std::filesystem::path> gain_file{"state.gain_file", "holds a factor to the gain", {.optional = true}};
const Key<std::filesystem::path> tale_file{
    "state.tale_file", "holds the first word of the tale", {.optional = true, .role = rondo::KeyRole::initial_state}};
const Key<int> tale_length{
    "state.tale_length", "at the start", {.fallback = "0", .role = rondo::KeyRole::initial_state}};
const Key<int> box_size{"box.*.size", "is not used", {.role = rondo::KeyRole::fixed}};
const Key<double> gain{"state.gain", "of the wave in each step", {.fallback = "1"}};
const Key<rondo::Profile> initial{"state.initial", "the ramp", {.fallback = "x + 10 * y + 100 * z"}};

void misbehave(rondo::Job& job, std::int64_t step) {
  std::this_thread::sleep_for(std::chrono::milliseconds(job[nap_ms]));
  if (step == job[pause_at]) {
    std::printf("paused\n");
    std::fflush(stdout);
    while (!std::filesystem::exists("go")) std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  if (step == job[die_at] && job.world().rank() == job.ranks() - 1 && !std::filesystem::exists("died")) {
    std::ofstream("died").close();
    raise(SIGKILL);
  }
  const bool may_throw = !job.given(throwing_rank) || job[throwing_rank] == job.world().rank();
  if (step == job[throw_at] && may_throw) throw rondo::Error("the step has failed");
  if (step == job[deadlock_at]) job.world().receive_vector<int>();
}

/// Particle i starts at x = i / 100 of the box, and has the attribute `age`.
rondo::Particles make_dust(const rondo::Grid& grid) {
  rondo::Particles dust(grid, "dust", {"age"});
  std::vector<rondo::Particle> all;
  for (std::uint64_t i = 0; i < 100 && grid.ranks().rank() == 0; ++i) {
    all.push_back({{0.01 * static_cast<double>(i), 0.5, 0.5}, {1, 2, 3}, 2, ~i});
  }
  dust.add(all);
  dust.migrate();
  return dust;
}

void show_more(const rondo::Job& job, const rondo::Field<double>& shown, rondo::Snapshot& snapshot) {
  if (job[spoiled] == Part::shown_field) shown.store_in(snapshot);
  if (!job[odd_names]) return;
  const rondo::Grid& grid = shown.grid();
  for (double value = 0; const char* name : {"a+", "a-", "a_", "dE/dx", "wave_re"}) {
    rondo::Field<double>(grid, name, ++value).store_in(snapshot);
  }
  rondo::Particles(grid, "odd", {"id", "s+", "s-"}).store_in(snapshot);
}

template <class T>
void spoil(rondo::Field<T>& field) {
  const auto values = field.view();
  for_each_index("spoil", field.grid().nodes(), KOKKOS_LAMBDA(Index3 node) { values(node) = NAN; });
}

void spoil(rondo::Particles& dust, bool spoils_weight) {
  const rondo::ParticleView view = dust.view();
  Kokkos::parallel_for(
      "spoil", rondo::Range(0, dust.size()),
      KOKKOS_LAMBDA(std::int64_t p) { (spoils_weight ? view.weight(p) : view.attribute(0, p)) = NAN; });
}

void spoil(const rondo::Job& job, rondo::Field<float>& ramp, rondo::Field<rondo::Complex>& wave,
           rondo::Field<double>& shown, rondo::Particles& dust, double& value) {
  const Part part = job[spoiled];
  if (part == Part::value) value = NAN;
  if (job.world().rank() < job.ranks() - 1) return;
  if (part == Part::field) spoil(ramp);
  if (part == Part::complex_field) spoil(wave);
  if (part == Part::shown_field) spoil(shown);
  if (part == Part::weight || part == Part::attribute) spoil(dust, part == Part::weight);
}

/// Every rank reads the files for itself.
template <class T>
T first_word_of(const rondo::Job& job, const Key<std::filesystem::path>& key, T word) {
  if (job.given(key)) std::ifstream(job[key]) >> word;
  return word;
}

/// The mean over no steps is NaN, as that of a sum that each snapshot resets is.
void show_average(const rondo::Job& job, const rondo::Grid& grid, std::size_t steps, std::size_t& steps_shown,
                  rondo::Snapshot& snapshot) {
  if (!job[average]) return;
  rondo::Field<double> mean(grid, "mean", 0.1);
  if (std::exchange(steps_shown, steps) == steps && steps > 0) spoil(mean);
  mean.store_in(snapshot);
}

void keep_more(const rondo::Job& job, int& own_rank, double& not_known, rondo::Checkpoint& checkpoint) {
  if (job[mistake] == Mistake::differing_value || job[mistake] == Mistake::further_value)
    checkpoint.keep("rank", own_rank);
  if (checkpoint.holds("not/known")) checkpoint.keep("not/known", not_known);
}

void print_counts(const rondo::Job& job) {
  if (!job[counts_bytes]) return;
  std::printf("rank %d wrote %ld\nrank %d read %ld\n", job.world().rank(), rondo::test::bytes_written_to_parts(),
              job.world().rank(), rondo::test::bytes_read_from_steps());
}

void simulate(rondo::Job& job) {
  if (job.world().rank() == job[disk_rank]) rondo::test::set_disk_fault(job[disk], job[good_calls]);
  misbehave(job, -1);
  if (job.given(trace)) std::ofstream(job[trace]) << "set up\n";
  if (job[mistake] == Mistake::refusal) job.refuse(mistake, "the set-up refuses it");
  const double factor = job[gain] * first_word_of(job, gain_file, 1.0);
  const rondo::Grid grid(job);
  if (grid.geometry().cells().x < job[fewest_cells]) job.refuse(fewest_cells, "the grid has too few cells");
  rondo::Field<float> ramp(grid, job[mistake] == Mistake::same_name ? "wave" : "ramp", job[initial]);
  rondo::Field<rondo::Complex> wave(grid, "wave");
  rondo::Particles dust = make_dust(grid);
  std::vector<double> lengths;
  std::string tale = first_word_of(job, tale_file, std::string(job[tale_length], 'a'));
  rondo::ExactSum distance;
  // Checkpoints of format 1 lack this.
  double not_known = NAN;
  int own_rank = job.world().rank();

  const auto keep = [&](rondo::Checkpoint& checkpoint) {
    checkpoint.keep("lengths", lengths);
    checkpoint.keep("tale", tale);
    checkpoint.keep("distance", distance);
    keep_more(job, own_rank, not_known, checkpoint);
  };

  rondo::Field<double> shown(grid, "shown");
  std::size_t steps_shown = 0;
  const auto show = [&](rondo::Snapshot& snapshot) {
    show_more(job, shown, snapshot);
    show_average(job, grid, lengths.size(), steps_shown, snapshot);
  };

  for (const rondo::Step step : job.steps(ramp, wave, dust, keep, show)) {
    misbehave(job, step.number);
    ramp.fill_halo();
    const auto r = ramp.view();
    const auto w = wave.view();
    for_each_index(
        "grow", grid.nodes(),
        KOKKOS_LAMBDA(Index3 node) { w(node) = factor * w(node) + rondo::Complex(r(node), -step.time); });
    const rondo::ParticleView view = dust.view();
    Kokkos::parallel_for(
        "drift", rondo::Range(0, dust.size()), KOKKOS_LAMBDA(std::int64_t p) {
          view.set_position(p, view.position(p) + Vec3{0.03, 0, 0});
          view.attribute(0, p) += step.dt;
        });
    for (const rondo::Particle& particle : dust.copy_to_host()) distance.add(particle.position.x * step.dt);
    dust.migrate();
    lengths.push_back(step.dt);
    tale += 'a';
    if (job[guarded] && !job.recording()) {
      if (step.number == job[leave_at]) break;
      continue;
    }

    const rondo::ParticleView moved = dust.view();
    job.record("wave", integrate(grid, KOKKOS_LAMBDA(Index3 node) { return abs(w(node)); }), "m, or so");
    job.record("age",
               global_sum("age", grid, dust.size(), KOKKOS_LAMBDA(std::int64_t p) { return moved.attribute(0, p); }));
    job.record("distance", job.world().allreduce(distance).value());
    if (step.number > 6) job.record("tale", static_cast<double>(tale.size()));
    job.record("lengths", lengths);
    if (job[wide] > 0) job.record("wide", std::vector(job[wide], step.time / 7));
    if (step.number % 4 == 0) job.set_dt(step.dt * 1.1);
    if (step.number == 3) spoil(job, ramp, wave, shown, dust, lengths.back());
    if (step.number == job[leave_at]) break;
  }
  print_counts(job);
  if (job.is_root()) std::printf("after the loop\n");
}

}  // namespace

int main(int argc, char** argv) {
  return rondo::run(
      argc, argv, simulate,
      {nap_ms,   pause_at,     die_at,        throw_at, deadlock_at, mistake,    gain,        initial,   spoiled,
       leave_at, guarded,      average,       wide,     odd_names,   trace,      gain_file,   tale_file, tale_length,
       box_size, fewest_cells, throwing_rank, disk,     disk_rank,   good_calls, counts_bytes});
}
