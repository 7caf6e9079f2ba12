#include "tests/simulator/programs/trial.hpp"

#include <fmt/format.h>

#include "tests/simulator/programs/author.hpp"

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

Weather some_weather(Random& random) {
  return {.turn = {random.pick({1e-6, 1e-4}), random.pick({0.0, 0.0, 0.01})},
          .wire = {random.pick({1e-5, 1e-3}), random.pick({0.0, 0.05, 0.2})},
          .launcher = {random.pick({1e-4, 0.1, 2.0}), random.pick({0.0, 0.1, 0.5})},
          .frames_per_link = random.pick({1, 2, 16}),
          .backlog = random.pick({1, unlimited}),
          .refusal_chance = random.pick({0.0, 0.3}),
          .endpoints = random.pick({0, 3, unlimited})};
}

}  // namespace

Trial::Trial(std::uint64_t seed, Flaw flaw) : flaw_(flaw) {
  Random random(3 * seed + static_cast<int>(flaw));
  Author author(program_, random);
  if (flaw == Flaw::death) author.forbid_polling();
  author.write_acts(random.below(20));
  if (flaw == Flaw::deadlock) author.plant_deadlock();
  author.write_acts(random.below(20));
  author.finish();

  scenario_ = {
      .seed = ~seed, .hosts = program_.hosts, .settings = some_settings(random), .weather = some_weather(random)};
  const auto victim = static_cast<comm::ProcessId>(random.below(program_.hosts.size()));
  const double moment = random.pick({1e-3, 0.1, 10.0}) * random.fraction();
  if (flaw == Flaw::death) {
    scenario_.death = {victim, moment};
  } else {
    if (random.chance(0.3)) scenario_.stop = {victim, moment, 10 * random.fraction()};
    // A rank in the ring waits to be called, and only the launcher could tell it that its caller has died.
    if (random.chance(0.2)) scenario_.ring = {random.between(1, 3), random.between(1, 3)};
  }
  outcome_ = simulate(scenario_, program_.body(0));
}

std::vector<std::string> Trial::faults() const {
  std::vector<std::string> faults = program_.faults;
  for (const auto& [owner, mailbox] : program_.mailboxes) {
    if (const auto fault = mailbox.find_fault()) faults.push_back(fmt::format("on #{}, {}", owner.first, *fault));
  }
  if (!has_ended_rightly())
    faults.push_back(outcome_.report.empty() ? "the job ended as if all were well" : outcome_.report);
  for (const Script& script : program_.scripts) {
    // What a death frees, such as room on a link, may come at any time.
    if (flaw_ == Flaw::deadlock && script.last_step_seconds > outcome_.seconds &&
        std::ranges::count(outcome_.convicts, script.process) > 0) {
      faults.push_back(fmt::format("process {} went on after this {}", index_of(*script.process), outcome_.report));
    }
  }
  return faults;
}

bool Trial::has_ended_rightly() const {
  if (flaw_ == Flaw::deadlock) return outcome_.ending == Ending::convicted;
  if (flaw_ == Flaw::none) {
    return outcome_.ending == Ending::completed && std::ranges::all_of(program_.scripts, [](const Script& each) {
             return each.steps_done == each.steps.size();
           });
  }
  const Death& death = *scenario_.death;
  if (outcome_.ending == Ending::convicted) return outcome_.seconds > death.at_seconds;
  return outcome_.ending == Ending::completed ||
         outcome_.report.starts_with(fmt::format("cannot reach rank {} ", index_of(death.process)));
}

}  // namespace rondo::sim
