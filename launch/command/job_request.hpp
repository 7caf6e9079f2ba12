#pragma once

#include <vector>

#include "launch/command/command_line.hpp"
#include "launch/launcher/parts.hpp"

namespace rondo::launch {

/// The job that a command line asks for. Its operands are `PROGRAM [arguments]` or `[PROGRAM] DECK [key=value ...]`,
/// and a `:` starts another part, with options and operands of its own.
struct JobRequest {
  /// For mpirun every `:` starts a part, and a program's input file is its own, however much it looks like a deck. For
  /// Rondo a `:` is the program's unless an option follows it.
  enum class Syntax { rondo, mpirun };

  explicit JobRequest(const CommandLine& line, Syntax syntax = Syntax::rondo);

  /// There is at least one. If there are no operands, it has no command.
  std::vector<Part> parts;
  Options options;
  /// With its overrides, if the job has one part and that has a deck.
  std::optional<deck::Deck> deck;
};

}  // namespace rondo::launch
