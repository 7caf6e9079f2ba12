#include "app_api/job/kokkos_session.hpp"
#include "tests/support/parallel.hpp"

int main(int argc, char** argv) {
  return rondo::run_rank([&](rondo::Runtime& runtime) {
    const Kokkos::ScopeGuard kokkos = rondo::job::start_kokkos(runtime);
    rondo::test::run_parallel_tests(runtime, argc, argv);
  });
}
