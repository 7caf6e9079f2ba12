#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace rondo::topology {

struct Core {
  /// The number of its first hardware thread, usable or not: a name on which all processes agree.
  int id = 0;
  /// Its usable hardware threads, as the operating system numbers them.
  std::vector<int> cpus;
  int package = 0;
  int numa = 0;
  int l3 = 0;
  /// Greater is faster. Only the order means anything.
  int speed = 0;
};

/// The part of a host that a job may use.
struct Machine {
  /// Cores that share a cache or a package are adjacent.
  std::vector<Core> cores;
  /// The CPU time that a cgroup allows, in cores.
  std::optional<double> quota = std::nullopt;
  /// How many cores a scheduler has given the job here.
  std::optional<int> granted = std::nullopt;

  /// Whether some of the cores are other jobs', and nothing tells which.
  bool is_shared() const { return granted && *granted < std::ssize(cores); }
  /// The cores that can be kept busy at once.
  int slots() const;
};

/// The hardware threads of these cores, in rising order.
std::vector<int> cpus_of(std::span<const Core> cores);

/// Rising numbers as the kernel lists them: "0-3,8".
std::string format_ranges(std::span<const int> numbers);

std::string host_name();

/// The processor's model name, if the kernel gives one.
std::optional<std::string> cpu_model();

}  // namespace rondo::topology
