// Prints one line for each OpenMP thread: the CPUs that it may run on.

#include <sched.h>

#include <cstdio>
#include <string>

int main() {
#pragma omp parallel
  {
    cpu_set_t mask;
    sched_getaffinity(0, sizeof(mask), &mask);
    std::string cpus;
    for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
      if (CPU_ISSET(cpu, &mask)) cpus += std::to_string(cpu) + ",";
    }
    cpus.pop_back();
    std::puts(cpus.c_str());
  }
}
