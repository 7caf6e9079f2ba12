#include <Kokkos_Core.hpp>

#include <cstdlib>
#include <string>

#include "tests/support/parallel.hpp"

int main(int argc, char** argv) {
  return rondo::run_rank([&](rondo::Runtime& runtime) {
    setenv("KOKKOS_NUM_THREADS", std::to_string(runtime.cores()).c_str(), 0);
    const Kokkos::ScopeGuard kokkos(argc, argv);
    rondo::test::run_parallel_tests(runtime, argc, argv);
  });
}
