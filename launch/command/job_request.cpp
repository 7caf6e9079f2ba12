#include "launch/command/job_request.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <fstream>

#include <rondo/error.hpp>

#include "launch/command/mpirun_options.hpp"
#include "launch/command/program_lookup.hpp"
#include "launch/hosts/allocation.hpp"
#include "launch/os/environment.hpp"
#include "launch/report/console.hpp"

namespace rondo::launch {
namespace {

/// Explains a fault that may come of a `:` which was meant for the program.
template <class Action>
auto after_colon(Action action) {
  try {
    return action();
  } catch (const InputError& error) {
    throw InputError(fmt::format(
        "{}\n  A `:` starts another program. To pass it to this one, put `--` before the program.", error.what()));
  }
}

/// Whether these words start with an option for a part. Most short options of mpirun are also those of common tools, as
/// in `cut -d : -f 2` and `sort -t : -n FILE`, so they do not count.
bool starts_with_option(std::span<const std::string> words) {
  if (words.empty() || !words[0].starts_with('-')) return false;
  const std::string& word = words[0];
  if (word.starts_with("-n") || word == "-N") {
    if (leading_number(word.size() == 2 && words.size() > 1 ? words[1] : word.substr(2)) > 0) return true;
  }
  const bool is_long = word.starts_with("--");
  const std::string name = word.substr(0, word.find('=')).substr(is_long ? 2 : 1);
  return name == "H" || name == "x" || (name.size() > 1 && is_mpirun_option(word)) ||
         (is_long && std::ranges::count(option_table(), name, &Option::flag) > 0);
}

std::vector<CommandLine> split_at_colons(const CommandLine& line, JobRequest::Syntax syntax) {
  std::vector<CommandLine> lines = {line};
  while (!lines.back().has_literal_operands) {
    std::vector<std::string>& operands = lines.back().operands;
    auto colon = std::ranges::find(operands, ":");
    while (syntax == JobRequest::Syntax::rondo && colon != operands.end() &&
           !starts_with_option({colon + 1, operands.end()}))
      colon = std::find(colon + 1, operands.end(), ":");
    if (colon == operands.end()) break;
    CommandLine next = after_colon([&] {
      CommandLine rest(std::span(colon + 1, operands.end()));
      if (colon == operands.begin() || rest.operands.empty())
        throw InputError("command line: name a program on each side of `:`");
      return rest;
    });
    operands.erase(colon, operands.end());
    lines.push_back(std::move(next));
  }
  return lines;
}

/// Someone who is used to mpirun would otherwise lose a program without a word.
void note_colons_in_arguments(std::span<const CommandLine> lines) {
  for (const CommandLine& line : lines) {
    if (line.has_literal_operands || std::ranges::count(line.operands, ":") == 0) continue;
    Console().report(
        fmt::format("`:` is taken as an argument of {}. For another program, put `-n N` after the `:`. If it is an "
                    "argument, `--` before the program says so.",
                    line.operands.front()));
  }
}

/// The folder that --wdir or its variable gives. It must be known before the deck, and the other options after.
std::filesystem::path folder_given(std::span<const Flag> flags) {
  const Option& option = *std::ranges::find(option_table(), "launch.wdir", &Option::key);
  std::string folder = variable_or(option.variable().c_str());
  for (const Flag& flag : flags) {
    if (flag.option == &option) folder = flag.entry.value;
  }
  return folder.empty() ? "" : from_working_folder(folder);
}

const deck::Deck& deck_of(const FoundProgram& program) {
  static const deck::Deck none("", "");
  return program.deck() ? *program.deck() : none;
}

Part part_for(const FoundProgram& program, const Options& options) {
  Part part{program.command_in(options.folder.value_or(""))};
  // A shell cannot trap a signal that is ignored as it starts.
  part.ignores_early_sigusr1 = program.deck() && std::ifstream(part.command[0]).get() != '#';
  return part;
}

/// The options that are for the whole job, wherever they stand. As in mpirun, the hosts of the parts become the job's
/// if nothing else gives any.
std::vector<Flag> flags_of_job(std::span<const CommandLine> lines) {
  std::vector<Flag> flags;
  std::vector<Flag> hosts_of_parts;
  for (const CommandLine& line : lines) {
    for (const Flag& flag : line.flags) {
      if (!is_for_one_part(flag)) flags.push_back(flag);
      if (is_for_one_part(flag) && names_hosts(flag)) hosts_of_parts.push_back(flag);
    }
  }
  if (std::ranges::none_of(flags, names_hosts) && find_allocation(1).scheduler == Scheduler::none)
    flags.insert(flags.end(), hosts_of_parts.begin(), hosts_of_parts.end());
  return flags;
}

/// The part's own options, after those of the job that they may override.
std::vector<Flag> flags_of_part(const CommandLine& line, std::vector<Flag> flags) {
  std::erase_if(flags, [](const Flag& flag) { return names_hosts(flag) || !may_differ_between_parts(*flag.option); });
  std::ranges::copy_if(line.flags, std::back_inserter(flags), is_for_one_part);
  return flags;
}

}  // namespace

JobRequest::JobRequest(const CommandLine& line, Syntax syntax) {
  const bool reads_arguments = syntax == Syntax::rondo;
  const std::vector<CommandLine> lines = split_at_colons(line, syntax);
  note_colons_in_arguments(lines);
  if (lines.size() == 1) {
    const FoundProgram program(line.operands, folder_given(line.flags), reads_arguments);
    options = resolve_options(deck_of(program), line.flags);
    parts = {part_for(program, options)};
    deck = program.deck();
    return;
  }

  const std::vector<Flag> job_flags = flags_of_job(lines);
  for (const CommandLine& each : lines) {
    const std::vector<Flag> flags = flags_of_part(each, job_flags);
    const auto find = [&] { return FoundProgram(each.operands, folder_given(flags), reads_arguments); };
    const FoundProgram program = parts.empty() ? find() : after_colon(find);
    if (parts.empty()) options = resolve_options(deck_of(program), job_flags);
    const Options own = resolve_options(deck_of(program), flags);
    Part& part = parts.emplace_back(part_for(program, own));
    part.ranks = own.ranks;
    part.folder = own.folder;
    part.exports = own.exports;
    if (std::ranges::any_of(flags, names_hosts)) part.hosts = own.hosts;
  }
  // What the first deck says of these is for its own part.
  options.ranks.reset();
  options.folder.reset();
  options.exports = resolve_options(deck::Deck("", ""), job_flags).exports;
}

}  // namespace rondo::launch
