#pragma once

#include <span>
#include <string>
#include <vector>

#include "launch/options.hpp"

namespace rondo::launch {

/// The words after a verb: options first, and from the first other word on, operands that are taken as they are.
struct CommandLine {
  /// Says on standard error which options of mpirun it passes over.
  explicit CommandLine(std::span<const std::string> words);

  bool help = false;
  std::vector<Flag> flags;
  std::vector<std::string> operands;
};

/// The option table, for --help.
std::string describe_options();

}  // namespace rondo::launch
