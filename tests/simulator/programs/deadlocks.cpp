// The phases that never end.

#include <fmt/format.h>

#include <array>
#include <numeric>

#include "tests/simulator/programs/generator.hpp"

namespace rondo::sim {

void Generator::plant_deadlock() {
  const Channel channel = any_channel();
  const int kind = channel.is_communicator() ? random_.below(channel.size() > 1 ? 5 : 3) : 0;
  if (kind == 1 || kind == 2) return plant_cycle(channel);
  if (kind == 3) return plant_crossed_barriers(channel);
  const int at = random_.below(channel.size());
  if (kind == 4) {
    // The message that it waits for would follow the barrier.
    plant_unmatched_receive(channel, at, (at + 1) % channel.size());
    return write_barrier(channel, false);
  }
  // This is a deadlock only once those who might send have blocked or finished.
  forbid_polling();
  plant_unmatched_receive(channel, at, random_.chance(0.5) ? any_source : random_.below(channel.senders.size()));
}

/// Each of a few ranks waits to receive from the next, or for the next to receive. The others go on.
void Generator::plant_cycle(const Channel& channel) {
  std::vector<int> ranks(channel.size());
  std::iota(ranks.begin(), ranks.end(), 0);
  random_.shuffle(ranks);
  ranks.resize(random_.between(1, channel.size()));
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    const int next = ranks[(i + 1) % ranks.size()];
    if (random_.chance(0.5)) {
      plant_unmatched_receive(channel, ranks[i], next);
      continue;
    }
    add(channel.receivers[ranks[i]], fmt::format("send in vain to {} on #{}", next, channel.number),
        [next, number = channel.number, tag = ++last_number_](ScriptRunner& runner) {
          runner.either(number).send_synchronous({}, next, tag);
        });
  }
}

/// One rank has two barriers in the other order.
void Generator::plant_crossed_barriers(const Channel& channel) {
  write_barrier(write_dup(channel), false);
  write_barrier(channel, false);
  std::vector<Script::Step>& steps = program_.scripts[channel.receivers[random_.below(channel.size())]].steps;
  std::swap(steps.end()[-1], steps.end()[-2]);
}

void Generator::plant_unmatched_receive(const Channel& channel, int at, int source) {
  add(channel.receivers[at], fmt::format("receive in vain from {} on #{}", source, channel.number),
      [source, number = channel.number, tag = ++last_number_, way = random_.below(3)](ScriptRunner& runner) {
        const PointToPoint& via = runner.either(number);
        if (way == 0) via.receive({}, source, tag);
        if (way == 1) via.probe(source, tag);
        std::array requests{via.start_receive({}, source, tag), via.start_receive({}, source, tag)};
        wait_any(requests);
      });
}

}  // namespace rondo::sim
