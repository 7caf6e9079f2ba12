#pragma once

#include <string>
#include <type_traits>

#include <rondo/kernel.hpp>

namespace rondo::detail {

/// Particles in a row that one thread handles together, so that a kernel can be a few short loops that vectorise.
struct Run {
  /// A device gets its width from threads, and wants one particle in each.
  static constexpr int longest = std::is_same_v<Storage<double>::memory_space, Kokkos::HostSpace> ? 64 : 1;

  static std::int64_t needed_for(std::int64_t particles) { return (particles + longest - 1) / longest; }

  KOKKOS_FUNCTION Run(std::int64_t number, std::int64_t particles)
      : first(number * longest), length(particles - first < longest ? static_cast<int>(particles - first) : longest) {}

  KOKKOS_FUNCTION std::int64_t end() const { return first + length; }

  std::int64_t first;
  int length;
};

template <class Visit>
void for_each_run(const std::string& label, std::int64_t particles, const Visit& visit) {
  Kokkos::parallel_for(
      label, Range(0, Run::needed_for(particles)), KOKKOS_LAMBDA(std::int64_t number) {
        // As in for_each_index, a copy keeps what the kernel captured in registers.
        const Visit local = visit;
        local(Run(number, particles));
      });
}

}  // namespace rondo::detail
