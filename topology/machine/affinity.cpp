#include "topology/machine/affinity.hpp"

#include <sched.h>

#include <array>

#include "topology/base/descriptor.hpp"

namespace rondo::topology {
namespace {

/// Room for the 8,192 CPUs that Linux supports.
constinit std::array<cpu_set_t, 8192 / CPU_SETSIZE> inherited_cpus{};
constinit bool is_noted = false;

}  // namespace

// A program first runs this before the sanitizers have started.
[[gnu::constructor]] __attribute__((no_sanitize("address", "thread", "undefined"))) void note_inherited_cpus() {
  if (!is_noted) sched_getaffinity(0, sizeof(inherited_cpus), reinterpret_cast<cpu_set_t*>(&inherited_cpus));
  is_noted = true;
}

bool is_inherited_cpu(int cpu) { return CPU_ISSET_S(cpu, sizeof(inherited_cpus), inherited_cpus.data()); }

void restore_inherited_affinity() {
  checked(sched_setaffinity(0, sizeof(inherited_cpus), inherited_cpus.data()), "restore the CPU affinity");
}

}  // namespace rondo::topology
