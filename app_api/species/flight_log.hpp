#pragma once

#include <mutex>
#include <optional>
#include <span>

#include "app_api/species/flight_path.hpp"
#include "app_api/species/flight_recorder.hpp"

namespace rondo::detail {

/// Takes the flights of one push or injection, in any order, and hands their paths to the species' recorder. It keeps
/// none of them, so a bunch that lands all at once needs no further memory.
class FlightLog {
 public:
  /// What a Kokkos kernel captures to add flights.
  struct Writer {
    KOKKOS_FUNCTION void add(const Flight& flight) const {
      slots[Kokkos::atomic_fetch_add(count, std::int64_t{1})] = flight;
    }

    Flight* slots = nullptr;
    std::int64_t* count = nullptr;
  };

  /// The step begins in these surroundings.
  FlightLog(const Species& species, const Surroundings& around, double dt);

  /// This tells which flights to add.
  const FlightWatch& watch() const { return watch_; }

  /// Threads of the host may call this at once.
  void add(std::span<const Flight> flights);
  /// A kernel may add up to `most` flights between these two calls.
  Writer open(std::int64_t most);
  void close();

 private:
  FlightRecorder& recorder_;
  FlightWatch watch_;
  /// These exist if the watch is on.
  std::optional<Walls> walls_;
  std::optional<Obstacles> obstacles_;
  std::optional<FlightScene> scene_;
  std::mutex mutex_;
};

}  // namespace rondo::detail
