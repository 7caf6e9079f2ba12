#pragma once

/// The CPUs that this process inherited. They are noted before any shared library starts, because an OpenMP runtime
/// that finds OMP_PROC_BIND set pins the main thread as it loads. Merely linking muparser or Kokkos brings one in.
namespace rondo::topology {

bool is_inherited_cpu(int cpu);

/// Lets this thread, and whatever it starts, use all inherited CPUs again.
void restore_inherited_affinity();

/// Only the first call counts. It comes before `main` and, in a program that CMake links, before any library starts.
void note_inherited_cpus();

}  // namespace rondo::topology
