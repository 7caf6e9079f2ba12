#include <fmt/format.h>

#include <algorithm>

#include <rondo/grid.hpp>
#include <rondo/job.hpp>

#include "app_api/grid/grid_keys.hpp"
#include "app_api/grid/memory.hpp"
#include "app_api/job/broadcast_text.hpp"
#include "app_api/job/command_line.hpp"
#include "app_api/job/declarations.hpp"
#include "app_api/job/job_keys.hpp"
#include "app_api/job/job_state.hpp"
#include "app_api/job/kokkos_session.hpp"
#include "app_api/job/reports.hpp"
#include "app_api/job/results_folder.hpp"
#include "launch/figures.hpp"

namespace rondo::job {
namespace {

Declarations with_framework_keys(const std::vector<KeyGroup>& program_keys) {
  std::vector<KeyGroup> groups = job_keys.of_clock_and_history();
  groups.insert(groups.end(), {storage::snapshot_keys(), job_keys.of_checkpoints(), grid_keys()});
  groups.insert(groups.end(), program_keys.begin(), program_keys.end());
  return Declarations(groups);
}

/// The deck need not be on the other ranks' file systems.
deck::Deck share_deck(const Communicator& world, const CommandLine& command) {
  if (command.deck.empty()) return {command.program, "", command.overrides};
  const std::string text = broadcast_text(world, world.rank() == 0 ? deck::read_text(command.deck) : "");
  return {command.deck, text, command.overrides};
}

void run_on_rank(Runtime& runtime, const CommandLine& command, const Declarations& declared,
                 const std::function<void(Job&)>& simulate) {
  const Communicator& world = runtime.world();
  const bool is_root = world.rank() == 0;
  if (command.help) {
    if (is_root) fmt::print("{}", help_text(command.program, declared.keys));
    return;
  }

  const auto values = std::make_shared<detail::Values>(share_deck(world, command), declared.keys,
                                                       command.ranks.value_or(world.size()), is_root);
  const Parameters parameters(values);
  const Timeline timeline(parameters);
  const bool has_grid = std::ranges::count(declared.keys, "grid.cells", &AnyKey::name) > 0;
  const bool is_restart = command.restart || is_restart_wanted(values->deck());
  if (const AnyKey* blocks = is_restart && has_grid ? detail::blocks_for_other_ranks(parameters) : nullptr) {
    parameters.warn(*blocks,
                    fmt::format("ignored, since this restart has {}", launch::counted(parameters.ranks(), "rank")));
    values->ignore(*blocks);
  }
  std::vector<GroupMemory> memory;
  for (const KeyGroup& group : declared.checked) {
    memory.push_back({group.name, group.check(parameters)});
    values->refuse_profile_faults();
  }
  ResultsFolder results(parameters, values->deck());
  if (is_root) results.check(parameters);
  if (command.check) {
    if (is_root) fmt::print("{}", check_report(values->deck().name(), parameters.ranks(), results.path(), memory));
    if (is_root && has_grid && !command.nodes.empty()) {
      fmt::print("{}", halo_report(detail::grid_spec(parameters), command.nodes));
    }
    return;
  }

  double bytes_needed = 0;
  for (const GroupMemory& group : memory) bytes_needed += group.estimate.total_bytes - group.estimate.guessed_bytes;
  detail::require_memory_for_run(world, bytes_needed);

  Job::State state(runtime, values, timeline, std::move(results), is_restart);
  if (!state.prepare(declared.keys)) return;
  const Kokkos::ScopeGuard kokkos = start_kokkos(runtime);
  Job job(state);
  simulate(job);
  state.finish();
}

}  // namespace
}  // namespace rondo::job

namespace rondo {

int run(int argc, char** argv, const std::function<void(Job&)>& simulate, const std::vector<KeyGroup>& keys) {
  job::catch_sigusr1();
  return run_rank([&](Runtime& runtime) {
    job::run_on_rank(runtime, job::CommandLine(argc, argv), job::with_framework_keys(keys), simulate);
  });
}

}  // namespace rondo
