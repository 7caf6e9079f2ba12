#pragma once

#include <optional>
#include <string>
#include <vector>

namespace rondo::job {

/// The arguments of a simulation.
struct CommandLine {
  /// Throws an `InputError` if they make no sense.
  CommandLine(int argc, char** argv);

  std::string program;
  bool help = false;
  bool check = false;
  bool restart = false;
  /// The rank count to check for.
  std::optional<int> ranks;
  /// The node of each of those ranks, if there are several nodes.
  std::vector<int> nodes;
  /// Empty if the overrides are all that there is.
  std::string deck;
  std::vector<std::string> overrides;
};

}  // namespace rondo::job
