#pragma once

#include <Kokkos_Core.hpp>

#include <rondo/runtime.hpp>

namespace rondo::job {

/// Starts Kokkos with a thread for each of the rank's cores, and on the GPU dealt to it. Left to itself, Kokkos would
/// take every core, and look for MPI's or Slurm's local rank to choose a device.
Kokkos::ScopeGuard start_kokkos(const Runtime& runtime);

}  // namespace rondo::job
