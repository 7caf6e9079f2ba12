#include "app_api/job/set_up_check.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "app_api/grid/grid_keys.hpp"
#include "app_api/job/kokkos_session.hpp"
#include "app_api/job/no_side_effects.hpp"
#include "launch/report/quantities.hpp"
#include "topology/machine/cgroups.hpp"

namespace rondo::job {
namespace {

/// A check may run on a login node, and should take seconds.
double most_bytes_to_check() { return std::min(0x1p30, topology::memory_limit().bytes / 4); }

const AnyKey* find_key(const DeclaredKeys& declared, std::string_view name) {
  const auto found = std::ranges::find(declared.keys, name, &AnyKey::name);
  return found != declared.keys.end() ? &*found : nullptr;
}

bool has_grid(const DeclaredKeys& declared) {
  return std::ranges::count(declared.checked, "grid", &KeyGroup::name) > 0;
}

bool is_small_enough(const Parameters& parameters, const DeclaredKeys& declared, std::span<const GroupMemory> memory) {
  // This is a guess, for a program that gives no estimate.
  constexpr double bytes_per_cell = 256;
  double bytes = bytes_at_start(memory);
  if (bytes == 0 && has_grid(declared)) {
    bytes = bytes_per_cell * static_cast<double>(Box{{}, detail::grid_spec(parameters).cells}.size());
  }
  return bytes <= most_bytes_to_check();
}

/// The set-up runs on the ranks of the check, and not on those that the check is for.
void fit_to(const Communicator& world, detail::KeyValues& values, const DeclaredKeys& declared) {
  if (values.ranks() == world.size()) return;
  values.set_ranks(world.size());
  if (const AnyKey* blocks = find_key(declared, "grid.ranks")) values.ignore(*blocks);
}

void run_set_up(Job::State& state, const std::function<void(Job&)>& simulate) {
  const MutedStream output(STDOUT_FILENO);
  try {
    Job job(state);
    simulate(job);
    state.finish();
  } catch (const Job::State::CheckEnded&) {
    return;
  }
}

/// The deck on a grid of at most so many cells along each axis.
std::shared_ptr<const detail::KeyValues> on_coarser_grid(int most, const Communicator& world,
                                                         const std::shared_ptr<const detail::KeyValues>& values,
                                                         const DeclaredKeys& declared) {
  Index3 cells = detail::grid_spec(Parameters(values)).cells;
  // An odd count stays odd, since it may be what keeps the nodes off a singularity in the middle.
  for (int axis = 0; axis < 3; ++axis) cells[axis] = std::min(cells[axis], most - cells[axis] % 2);
  const auto coarse = std::make_shared<detail::KeyValues>(
      values->deck().with(fmt::format("grid.cells={},{},{}", cells.x, cells.y, cells.z)), declared.keys, 0,
      world.rank() == 0, [&](const deck::Entry& entry) { return *values->file_of(entry.key); });
  coarse->set_resuming(values->resuming());
  fit_to(world, *coarse, declared);
  return coarse;
}

/// Returns what became of the set-up, to follow "it was". A profile's fault is one of the deck, but whatever else stops
/// the program before its step loop may be due to the grid alone.
std::string try_on_coarser_grid(Runtime& runtime, const std::shared_ptr<const detail::KeyValues>& values,
                                const DeclaredKeys& declared, const std::function<void(Job&)>& simulate) {
  const MutedStream warnings(STDERR_FILENO);
  std::shared_ptr<const detail::KeyValues> coarse;
  std::optional<Job::State> state;
  try {
    for (const int most : {64, 32, 16, 8}) {
      coarse = on_coarser_grid(most, runtime.world(), values, declared);
      if (!is_small_enough(Parameters(coarse), declared, check_key_groups(coarse, declared))) continue;
      run_set_up(state.emplace(runtime, coarse, false, Job::State::Purpose::check_stored_parts), simulate);
      return "tried only on a coarser grid.";
    }
    return "not tried.";
  } catch (const std::exception& error) {
    if (coarse) coarse->refuse_profile_faults();
    if (state && state->has_reached_loop()) throw;
    return fmt::format(
        "tried only on a coarser grid, where this stopped it:\n  {}\nThat may be due to the coarser grid.",
        error.what());
  }
}

}  // namespace

std::vector<GroupMemory> check_key_groups(const std::shared_ptr<const detail::KeyValues>& values,
                                          const DeclaredKeys& declared) {
  std::vector<GroupMemory> memory;
  for (const KeyGroup& group : declared.checked) {
    memory.push_back({group.name, group.check(Parameters(values))});
    values->refuse_profile_faults();
  }
  return memory;
}

double bytes_at_start(std::span<const GroupMemory> memory) {
  double bytes = 0;
  for (const GroupMemory& group : memory) bytes += group.estimate.total_bytes - group.estimate.guessed_bytes;
  return bytes;
}

std::string check_set_up(Runtime& runtime, Job::State& state, const std::shared_ptr<detail::KeyValues>& values,
                         const DeclaredKeys& declared, std::span<const GroupMemory> memory,
                         const std::function<void(Job&)>& simulate) {
  forbid_writing_files();
  const Kokkos::ScopeGuard kokkos = start_kokkos(runtime);
  if (is_small_enough(Parameters(values), declared, memory)) {
    fit_to(runtime.world(), *values, declared);
    run_set_up(state, simulate);
    return "";
  }
  return fmt::format("The program's set-up needs over {}, so it was {} A run with time.steps=0 tries all of it.\n",
                     launch::as_size(most_bytes_to_check()),
                     has_grid(declared) ? try_on_coarser_grid(runtime, values, declared, simulate) : "not tried.");
}

}  // namespace rondo::job
