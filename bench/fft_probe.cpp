// The time of one transform of a cube, taken as bench/fftw_probe.c takes it.
// Usage: fft_probe N complex|real|sine|cosine [float|double [PAIRS]]

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <limits>

#include <rondo/fft.hpp>

#include "app_api/job/kokkos_session.hpp"

namespace {

template <class T>
double seconds_per_transform(const rondo::Communicator& world, int n, rondo::Boundary ends, int pairs) {
  const rondo::Grid grid({.cells = {n, n, n}, .boundary = {ends, ends, ends}, .ranks = {1, 1, world.size()}, .halo = 0},
                         world);
  rondo::Field<T> field(grid, "field");
  rondo::Fft<T> fft(grid);
  rondo::SpectralField spectrum = fft.spectral_field("spectrum");

  double best = std::numeric_limits<double>::infinity();
  for (int trial = 0; trial < pairs; ++trial) {
    world.barrier();
    const auto start = std::chrono::steady_clock::now();
    fft.forward(field, spectrum);
    fft.backward(spectrum, field);
    world.barrier();
    best = std::min(best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return best / 2;
}

template <class Real>
double seconds_of_kind(const rondo::Communicator& world, int n, std::string_view kind, int pairs) {
  using enum rondo::Boundary;
  if (kind == "complex") return seconds_per_transform<Kokkos::complex<Real>>(world, n, periodic, pairs);
  return seconds_per_transform<Real>(world, n,
                                     kind == "sine"     ? conductor
                                     : kind == "cosine" ? neumann
                                                        : periodic,
                                     pairs);
}

}  // namespace

int main(int argc, char** argv) {
  return rondo::run_rank([&](rondo::Runtime& runtime) {
    if (argc < 3 || argc > 5)
      throw rondo::InputError("usage: fft_probe N complex|real|sine|cosine [float|double [PAIRS]]");
    const Kokkos::ScopeGuard kokkos = rondo::job::start_kokkos(runtime);
    const auto time =
        argc > 3 && std::string_view(argv[3]) == "float" ? seconds_of_kind<float> : seconds_of_kind<double>;
    const double seconds = time(runtime.world(), std::stoi(argv[1]), argv[2], argc > 4 ? std::stoi(argv[4]) : 10);
    if (runtime.world().rank() == 0) fmt::print("transform {:.3f} ms\n", seconds * 1e3);
  });
}
