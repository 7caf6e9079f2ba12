#pragma once

#include <string>
#include <vector>

#include "launch/command/command_line.hpp"
#include "launch/options/options.hpp"

namespace rondo::launch {

/// The job that a command line asks for, with its operands read as `PROGRAM [arguments]` or as
/// `[PROGRAM] DECK [key=value ...]`.
struct JobRequest {
  explicit JobRequest(const CommandLine& line);

  /// The program's path, then its arguments. Empty if there are no operands.
  std::vector<std::string> command;
  Options options;
};

}  // namespace rondo::launch
