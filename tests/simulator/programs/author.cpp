#include "tests/simulator/programs/author.hpp"

namespace rondo::sim {

Author::Author(Program& program, Random& random) : program_(program), random_(random) {
  program_.hosts = some_hosts(add_world(random_.between(1, 8)).size());
}

void Author::write_acts(int count) {
  for (int act = 0; act < count; ++act) {
    const int percent = random_.below(100);
    if (percent < 28) {
      write_stream();
    } else if (percent < 42) {
      write_funnel();
    } else if (percent < 62) {
      write_chore();
    } else if (percent < 82) {
      write_collective();
    } else if (percent < 89) {
      write_barrier(any_communicator(), true);
    } else if (percent < 94) {
      write_split();
    } else if (percent < 96) {
      write_dup(any_communicator());
    } else {
      write_spawn();
    }
  }
}

void Author::finish() {
  for (int script = 0; script < std::ssize(program_.scripts); ++script) add(script, "wait for all", &Actor::retire_all);
}

Author::Channel Author::any_communicator() {
  Channel channel = any_channel();
  while (!channel.is_communicator()) channel = any_channel();
  return channel;
}

std::vector<int> Author::some_hosts(int count) {
  std::vector<int> hosts(count);
  for (int& host : hosts) host = random_.below(host_count_);
  return hosts;
}

}  // namespace rondo::sim
