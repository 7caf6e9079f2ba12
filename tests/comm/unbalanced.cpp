// unbalanced ROUNDS WORK_US SLEEP_US: in each round rank 0 computes, then sleeps, and then all ranks allreduce.
// Prints the CPU time, in microseconds a round, of the rank that used most among the others.

#include <chrono>
#include <ctime>
#include <iostream>
#include <thread>

#include <rondo/runtime.hpp>

namespace {

double cpu_microseconds() { return 1e6 * static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

void compute_for(double microseconds) {
  for (const double end = cpu_microseconds() + microseconds; cpu_microseconds() < end;) {
  }
}

}  // namespace

int main(int /*argc*/, char** argv) {
  return rondo::run_rank([&](rondo::Runtime& runtime) {
    const rondo::Communicator& world = runtime.world();
    const int rounds = std::stoi(argv[1]);
    world.barrier();
    const double start = cpu_microseconds();
    for (int round = 0; round < rounds; ++round) {
      if (world.rank() == 0) {
        compute_for(std::stod(argv[2]));
        std::this_thread::sleep_for(std::chrono::microseconds(std::stoi(argv[3])));
      }
      if (world.allreduce(1) != world.size()) throw rondo::Error("wrong sum");
    }
    const double most = world.allreduce(world.rank() == 0 ? 0 : cpu_microseconds() - start, rondo::Max{});
    if (world.rank() == 0) std::cout << most / rounds << '\n';
  });
}
