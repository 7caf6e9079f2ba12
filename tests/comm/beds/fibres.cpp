#include "tests/comm/beds/beds.hpp"
#include "tests/simulator/simulation.hpp"

namespace rondo::test {

void run_as_fibres(Layout layout, const comm::Settings& settings, const Body& body, unsigned seed) {
  sim::Scenario scenario{.seed = seed, .settings = settings};
  for (int rank = 0; rank < layout.ranks; ++rank) scenario.hosts.push_back(rank % layout.nodes);
  const sim::Outcome outcome = sim::simulate(scenario, [&](sim::Rank& rank) { body(rank.world()); });
  if (outcome.ending != sim::Ending::completed) throw Error(outcome.report);
}

}  // namespace rondo::test
