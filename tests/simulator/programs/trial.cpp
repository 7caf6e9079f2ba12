#include "tests/simulator/programs/trial.hpp"

#include <fmt/format.h>

#include "tests/simulator/programs/generator.hpp"

namespace rondo::sim {
namespace {

comm::Settings some_settings(Random& random) {
  return {.transports = {.shm = random.chance(0.8)},
          .eager_limit_bytes = random.pick<std::optional<std::size_t>>({std::nullopt, std::nullopt, 0, 64 << 10}),
          .unmatched_limit_bytes = random.pick<std::size_t>({32 << 20, 64 << 10, 4 << 10}),
          .single_copy = random.chance(0.5),
          // Longer than any run of bad luck.
          .connect_timeout_seconds = 300};
}

Conditions some_conditions(Random& random) {
  return {.turn = {random.pick({1e-6, 1e-4}), random.pick({0.0, 0.0, 0.01})},
          .wire = {random.pick({1e-5, 1e-3}), random.pick({0.0, 0.05, 0.2})},
          .launcher = {random.pick({1e-4, 0.1, 2.0}), random.pick({0.0, 0.1, 0.5})},
          .frames_per_link = random.pick({1, 2, 16}),
          .backlog = random.pick({1, unlimited}),
          .refusal_chance = random.pick({0.0, 0.3}),
          .endpoints = random.pick({0, 3, unlimited}),
          .unregistered_chance = random.pick({0.0, 0.2})};
}

}  // namespace

Trial::Trial(std::uint64_t seed, Fault fault) : fault_(fault) {
  Random random(3 * seed + static_cast<int>(fault));
  Generator generator(program_, random);
  if (fault == Fault::death) generator.forbid_polling();
  generator.write_phases(random.below(20));
  if (fault == Fault::deadlock) generator.plant_deadlock();
  generator.write_phases(random.below(20));
  generator.finish();

  scenario_ = {
      .seed = ~seed, .hosts = program_.hosts, .settings = some_settings(random), .conditions = some_conditions(random)};
  const auto victim = static_cast<comm::ProcessId>(random.below(program_.hosts.size()));
  const double moment = random.pick({1e-3, 0.1, 10.0}) * random.fraction();
  if (fault == Fault::death) {
    scenario_.death = {victim, moment};
  } else {
    if (random.chance(0.3)) scenario_.stop = {victim, moment, 10 * random.fraction()};
    // A rank in the ring waits to be connected to, and only the launcher could tell it that the other has died.
    if (random.chance(0.2)) scenario_.ring = {random.between(1, 3), random.between(1, 3)};
  }
  outcome_ = simulate(scenario_, program_.body(0));
}

std::vector<std::string> Trial::errors() const {
  std::vector<std::string> errors = program_.errors;
  for (const auto& [owner, model] : program_.matching_models) {
    if (const auto error = model.find_error()) errors.push_back(fmt::format("on #{}, {}", owner.first, *error));
  }
  if (!has_ended_rightly())
    errors.push_back(outcome_.report.empty() ? "the job ended as if all were well" : outcome_.report);
  for (const Script& script : program_.scripts) {
    // What a death frees, such as room on a link, may come at any time.
    if (fault_ == Fault::deadlock && script.last_step_seconds > outcome_.seconds &&
        std::ranges::count(outcome_.deadlocked_processes, script.process) > 0) {
      errors.push_back(fmt::format("process {} went on after this {}", index_of(*script.process), outcome_.report));
    }
  }
  return errors;
}

bool Trial::has_ended_rightly() const {
  if (fault_ == Fault::deadlock) return outcome_.ending == Ending::deadlocked;
  if (fault_ == Fault::none) {
    return outcome_.ending == Ending::completed && std::ranges::all_of(program_.scripts, [](const Script& each) {
             return each.steps_done == each.steps.size();
           });
  }
  const Death& death = *scenario_.death;
  if (outcome_.ending == Ending::deadlocked) return outcome_.seconds > death.at_seconds;
  return outcome_.ending == Ending::completed ||
         outcome_.report.starts_with(fmt::format("cannot reach rank {} ", index_of(death.process)));
}

}  // namespace rondo::sim
