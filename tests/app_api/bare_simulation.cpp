// The least that a simulation can be: no keys of its own, and no step loop.

#include <rondo/job.hpp>

int run_bare_simulation(int argc, char** argv) {
  return rondo::run(argc, argv, [](rondo::Job& job) { job.record("answer", 42); });
}
