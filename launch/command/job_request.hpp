#pragma once

#include <vector>

#include "launch/command/command_line.hpp"
#include "launch/launcher/parts.hpp"

namespace rondo::launch {

/// The job that a command line asks for. Its operands are `PROGRAM [arguments]` or `[PROGRAM] DECK [key=value ...]`,
/// and a `:` starts another part, with options and operands of its own.
struct JobRequest {
  /// An MPI program's input file is its own, however much it looks like a deck.
  enum class Arguments { may_be_deck, opaque };

  explicit JobRequest(const CommandLine& line, Arguments arguments = Arguments::may_be_deck);

  /// There is at least one. If there are no operands, it has no command.
  std::vector<Part> parts;
  Options options;
};

}  // namespace rondo::launch
