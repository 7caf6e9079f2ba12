#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "launch/options.hpp"

namespace rondo::launch {

/// An option of one verb, which takes no value.
struct Switch {
  std::string_view name;
  std::string_view help;
};

/// The words after a verb: options first, and from the first other word on, operands that are taken as they are.
struct CommandLine {
  /// Says on standard error which options of mpirun it passes over.
  explicit CommandLine(std::span<const std::string> words);
  /// For a verb that starts no job. It takes these in place of a job's options, and also after its operands.
  CommandLine(std::span<const std::string> words, std::span<const Switch> known);

  std::vector<std::string> typed;
  bool help = false;
  std::vector<Flag> flags;
  std::set<std::string> switches;
  std::vector<std::string> operands;
};

/// The option table, for --help.
std::string describe_options();

}  // namespace rondo::launch
