// `rondo scan`.

#include "launch/scan/scan.hpp"

#include <algorithm>

#include "launch/command/job_request.hpp"
#include "launch/command/verbs.hpp"
#include "launch/scan/scan_runner.hpp"

namespace rondo::launch::verbs {
namespace {

/// A path may hold an = too, as that of the resolved.inp in a results folder does.
bool is_override_of_scan(std::string_view word) {
  return !word.starts_with('-') && word.find('=') < word.find('/') && !word.ends_with(".inp");
}

/// The operands of `line` are the program, the deck or both.
ScanJob job_with(CommandLine line, std::span<const std::string> overrides) {
  const std::vector<std::string> operands = line.operands;
  line.operands.insert(line.operands.end(), overrides.begin(), overrides.end());
  JobRequest job(line);
  // A program whose overrides say all needs no deck, and a faulty deck after a program's name has not been refused yet.
  if (!job.deck) job.deck.emplace(operands.back(), operands.size() > 1 ? deck::read_text(operands[1]) : "", overrides);
  return {job.parts[0].command[0], std::move(*job.deck), std::move(job.options)};
}

}  // namespace

int scan(const CommandLine& line) {
  std::vector<std::string> overrides;
  std::ranges::copy_if(line.operands, std::back_inserter(overrides), is_override_of_scan);
  CommandLine plain = line;
  std::erase_if(plain.operands, is_override_of_scan);
  for (const std::string& word : plain.operands) {
    if (word.starts_with('-')) throw InputError("command line: " + word + " must come before the deck");
  }
  if (plain.operands.empty() || plain.operands.size() > 2 || overrides.empty())
    throw InputError("command line: name a deck to scan, and then its values with no blanks, as in constants.v=1,2,3");

  std::vector<std::string> leading(line.typed.begin(), line.typed.end() - std::ssize(line.operands));
  leading.insert(leading.end(), plain.operands.begin(), plain.operands.end());
  return run_scan(Scan(std::move(leading), overrides, std::bind_front(job_with, plain)));
}

}  // namespace rondo::launch::verbs
