#include "tests/simulator/programs/generator.hpp"

namespace rondo::sim {

Generator::Generator(Program& program, Random& random) : program_(program), random_(random) {
  program_.hosts = some_hosts(add_world(random_.between(1, 8)).size());
}

void Generator::write_phases(int count) {
  for (int phase = 0; phase < count; ++phase) {
    const int percent = random_.below(100);
    if (percent < 28) {
      write_stream();
    } else if (percent < 42) {
      write_many_to_one();
    } else if (percent < 62) {
      write_local_step();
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

void Generator::finish() {
  for (int script = 0; script < std::ssize(program_.scripts); ++script)
    add(script, "wait for all", &ScriptRunner::retire_all);
}

Generator::Channel Generator::any_communicator() {
  Channel channel = any_channel();
  while (!channel.is_communicator()) channel = any_channel();
  return channel;
}

std::vector<int> Generator::some_hosts(int count) {
  std::vector<int> hosts(count);
  for (int& host : hosts) host = random_.below(host_count_);
  return hosts;
}

}  // namespace rondo::sim
