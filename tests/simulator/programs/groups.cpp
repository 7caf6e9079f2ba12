// The phases in which all ranks of a communicator take part.

#include <fmt/format.h>

#include <numeric>

#include "tests/simulator/programs/collectives.hpp"
#include "tests/simulator/programs/generator.hpp"

namespace rondo::sim {

void Generator::write_barrier(const Channel& channel, bool may_defer) {
  const auto entered = std::make_shared<int>(0);
  for (const int script : channel.receivers) {
    const bool defers = may_defer && random_.chance(0.5);
    add(script, fmt::format("{}barrier on #{}", defers ? "start_" : "", channel.number),
        [=, number = channel.number](ScriptRunner& runner) {
          const Communicator& communicator = runner.communicator(number);
          ++*entered;
          if (defers) return runner.defer(communicator.start_barrier());
          communicator.barrier();
          runner.expect(*entered == communicator.size(), "barrier");
        });
  }
}

void Generator::write_collective() {
  const Channel channel = any_communicator();
  const CollectiveKind& kind = collective_kinds()[random_.below(collective_kinds().size())];
  const int root = random_.below(channel.size());
  // The longest take two rounds of a `CollectiveBuffer`.
  const int count = random_.chance(0.02) ? 9'000 / channel.size() : random_.pick({0, 1, 1, 3, 20, 100});
  std::vector<Words> inputs(channel.size());
  for (Words& input : inputs) input = words(++last_number_, count * channel.size());

  for (int rank = 0; rank < channel.size(); ++rank) {
    add(channel.receivers[rank],
        fmt::format("{} of {} words with root {} on #{}", kind.name, inputs[0].size(), root, channel.number),
        [&kind, root, number = channel.number, input = inputs[rank],
         due = kind.model(inputs, rank, root)](ScriptRunner& runner) {
          runner.expect(kind.call(runner.communicator(number), input, root) == due, kind.name);
        });
  }
}

void Generator::write_split() {
  const Channel channel = any_communicator();
  // By colour, key and rank.
  std::map<int, std::map<std::pair<int, int>, int>> parts;
  for (int rank = 0; rank < channel.size(); ++rank) {
    const int colour = random_.below(2);
    parts[colour][{random_.below(3), rank}] = channel.receivers[rank];
  }
  for (const auto& [colour, part] : parts) {
    std::vector<int> members;
    const int made = ++last_number_;
    for (const auto& [order, script] : part) {
      add(script, fmt::format("split #{} into #{}", channel.number, made),
          [made, number = channel.number, own_colour = colour, key = order.first, rank = std::ssize(members),
           size = std::ssize(part)](ScriptRunner& runner) {
            runner.add(made, runner.communicator(number).split(own_colour, key));
            runner.expect(runner.communicator(made).rank() == rank && runner.communicator(made).size() == size,
                          "split");
          });
      members.push_back(script);
    }
    channels_.push_back({made, members, members});
  }
}

Generator::Channel Generator::write_dup(const Channel& channel) {
  Channel copy = add_communicator(channel.receivers);
  for (const int script : channel.receivers) {
    add(script, fmt::format("dup #{} into #{}", channel.number, copy.number),
        [number = channel.number, made = copy.number](ScriptRunner& runner) {
          runner.add(made, runner.communicator(number).dup());
        });
  }
  return copy;
}

void Generator::write_spawn() {
  const Channel parents = any_communicator();
  host_count_ += random_.below(2);
  const Channel children = add_world(random_.between(1, 3));
  const int link = ++last_number_;
  channels_.push_back({link, parents.receivers, children.receivers});
  channels_.push_back({link, children.receivers, parents.receivers});

  const Run spawn = [link, number = parents.number, hosts = some_hosts(children.size()),
                     body = program_.body(children.receivers[0])](ScriptRunner& runner) {
    runner.add(link, runner.rank().spawn(runner.communicator(number), hosts, body));
  };
  const Run join = [link](ScriptRunner& runner) { runner.add(link, *runner.rank().parents()); };
  for (const int script : parents.receivers)
    add(script, fmt::format("spawn #{} from #{}", link, parents.number), spawn);
  for (const int script : children.receivers) add(script, fmt::format("find parents on #{}", link), join);
  if (random_.chance(0.3)) return;

  const int parents_key = random_.below(2);
  const int childrens_key = random_.below(2);
  std::vector<int> members = parents.receivers;
  members.insert(childrens_key < parents_key ? members.begin() : members.end(), children.receivers.begin(),
                 children.receivers.end());
  const int made = add_communicator(members).number;
  for (int rank = 0; rank < std::ssize(members); ++rank) {
    const int key = members[rank] < children.receivers[0] ? parents_key : childrens_key;
    add(members[rank], fmt::format("merge #{} into #{}", link, made), [=](ScriptRunner& runner) {
      runner.add(made, runner.link(link).merge(key));
      runner.expect(runner.communicator(made).rank() == rank, "merge");
    });
  }
}

Generator::Channel Generator::add_world(int size) {
  std::vector<int> members(size);
  std::iota(members.begin(), members.end(), program_.scripts.size());
  Channel world = add_communicator(members);
  program_.scripts.resize(program_.scripts.size() + size, {.world = world.number});
  return world;
}

Generator::Channel Generator::add_communicator(const std::vector<int>& members) {
  return channels_.emplace_back(Channel{++last_number_, members, members});
}

}  // namespace rondo::sim
