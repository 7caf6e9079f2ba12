#include "launch/scan/scan.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include <rondo/error.hpp>

#include "launch/deck/file_names.hpp"
#include "launch/deck/syntax.hpp"
#include "launch/os/environment.hpp"
#include "launch/os/shell_words.hpp"
#include "launch/scan/combinations.hpp"
#include "launch/scan/deck_difference.hpp"

namespace rondo::launch {
namespace {

/// The deck names the program, and can be read once its constants have one value each.
ScanJob any_readable_job(std::span<const std::string> overrides, const Scan::ReadJob& read_job) {
  const Combinations of_constants(overrides, KeyTypes());
  for (std::size_t index = of_constants.size() - 1;; --index) {
    try {
      return read_job(of_constants.overrides(index));
    } catch (const InputError&) {
      if (index == 0) throw;
    }
  }
}

ScanRun run_with(std::vector<std::string> overrides, const Scan& scan) {
  ScanRun run{std::move(overrides)};
  try {
    run.job = scan.read_job(run.overrides);
  } catch (const InputError& error) {
    run.state = ScanRun::State::failed;
    run.reason = error.what();
  }
  for (const std::string& argument : run.overrides) {
    const deck::Entry entry = deck::parse_override(argument);
    if (!scan.keys.empty() && std::ranges::count(scan.keys, entry.key) == 0) continue;
    run.name += (run.name.empty() ? "" : " ") + quoted_if_needed(argument);
    if (!scan.keys.empty()) run.key_values.push_back(run.job ? evaluated_value(run.job->deck, entry) : entry.value);
  }
  return run;
}

}  // namespace

Scan::Scan(std::vector<std::string> leading, std::span<const std::string> overrides, ReadJob reader)
    : leading_words(std::move(leading)), read_job(std::move(reader)) {
  const ScanJob first = any_readable_job(overrides, read_job);
  types = KeyTypes::of_program(first.program);
  const Combinations combinations(overrides, types);
  keys = combinations.scanned_keys();
  for (std::size_t index = 0; index < combinations.size(); ++index)
    runs.push_back(run_with(combinations.overrides(index), *this));
  table_file = fmt::format("{}_scan_{}.csv", std::filesystem::path(first.deck.name()).stem().string(),
                           deck::safe_in_file_name(fmt::to_string(fmt::join(overrides, "_"))));
}

std::vector<std::string> Scan::command_for(const std::string& verb, const ScanRun& run,
                                           std::span<const std::string> placement) const {
  std::vector<std::string> command = {own_executable(), verb};
  if (run.state == ScanRun::State::resumable) command.emplace_back("--restart");
  command.insert(command.end(), placement.begin(), placement.end());
  command.insert(command.end(), leading_words.begin(), leading_words.end());
  command.insert(command.end(), run.overrides.begin(), run.overrides.end());
  return command;
}

}  // namespace rondo::launch
