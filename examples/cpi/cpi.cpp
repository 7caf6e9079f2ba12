// Computes pi as the integral of 4 / (1 + x^2) from 0 to 1, by the midpoint rule. Try: rondo run -n 4 cpi

#include <cstdio>

#include <rondo/runtime.hpp>

namespace {

void compute_pi(rondo::Runtime& runtime) {
  const rondo::Communicator& world = runtime.world();
  std::printf("rank %d of %d is on %s\n", world.rank(), world.size(), runtime.host().c_str());

  constexpr int intervals = 2'000'000;
  long double sum = 0;
  for (int i = world.rank(); i < intervals; i += world.size()) {
    const double x = (i + 0.5) / intervals;
    sum += 4 / (1 + x * x);
  }

  const double pi = world.allreduce(static_cast<double>(sum / intervals));
  if (world.rank() == 0) std::printf("pi is approximately %.12f\n", pi);
}

}  // namespace

int main() { return rondo::run_rank(compute_pi); }
