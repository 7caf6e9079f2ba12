#include "launch/scan/program_reports.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <cmath>
#include <sstream>

#include <rondo/error.hpp>

#include "launch/deck/syntax.hpp"
#include "launch/deck/text.hpp"
#include "launch/os/files.hpp"
#include "launch/report/failure.hpp"
#include "launch/scan/process_pool.hpp"

namespace rondo::launch {
namespace {

/// The rest of the first line that holds `opening`, or nothing.
std::string rest_of_line(std::string_view text, std::string_view opening) {
  const std::size_t at = text.find(opening);
  if (at == std::string_view::npos) return "";
  text.remove_prefix(at + opening.size());
  return std::string(text.substr(0, text.find('\n')));
}

}  // namespace

/// A key's line is like "  species.NAME.drift  (3 x number; default 0 0 0)".
KeyTypes::KeyTypes(const std::string& help) {
  std::istringstream lines(help);
  for (std::string line; std::getline(lines, line);) {
    const std::size_t bracket = line.find("  (");
    if (line.find_first_not_of(' ') != 2 || bracket == std::string::npos || bracket < 2) continue;
    std::string pattern = line.substr(2, bracket - 2);
    for (const std::string_view chosen : {"NAME", "PART"}) deck::replace_all(pattern, chosen, "*");
    const std::string rules = line.substr(bracket + 3);
    declarations_.push_back({pattern, rules.substr(0, rules.find_first_of(",;"))});
  }
}

KeyTypes KeyTypes::of_program(const std::string& program) {
  const CapturedOutput help;
  ProcessPool pool;
  pool.start(std::vector<std::string>{program, "--help"}, help.file, [](int /*status*/) {});
  pool.wait_for_all();
  if (const int signal = pool.stop_signal(); signal != 0)
    throw PlannedStop(exit_status::of_signal(signal), "the scan was stopped by " + signal_name(signal));
  return KeyTypes(help.text());
}

std::string_view KeyTypes::type_of(const std::string& key) const {
  const auto found = std::ranges::find_if(declarations_, [&](const Declaration& each) {
    return std::ranges::count(each.pattern, '.') == std::ranges::count(key, '.') &&
           fnmatch(each.pattern.c_str(), key.c_str(), 0) == 0;
  });
  return found != declarations_.end() ? std::string_view(found->type) : "";
}

bool KeyTypes::takes_one_value(const std::string& key) const {
  if (key.starts_with(deck::constants_section)) return true;
  const std::string_view type = type_of(key);
  const bool is_vector = type.substr(std::min(type.find_first_not_of("0123456789"), type.size())).starts_with(" x ");
  return !type.empty() && type != "text" && !is_vector;
}

CheckReport::CheckReport(const std::string& text)
    : results(rest_of_line(text, ". Results would go to ")),
      has_finished(!rest_of_line(text, " has already finished, at step ").empty()),
      starts_afresh(text.find(", so the run starts at step 0\n") != std::string::npos) {
  if (results.empty()) throw Error("the check has named no results folder:\n" + text);
  std::istringstream total(rest_of_line(text, "\n  all  "));
  double amount = 0;
  if (char prefix = 0; total >> amount >> prefix) {
    memory_bytes = amount * std::pow(1024, std::string_view(" KMGTP").find(prefix));
  }
}

/// A changed key has a line like "  grid.cells was 8 8 8, and is now 4 4 4: ...". Any other advice follows a semicolon.
std::string why_not_resumed(std::string_view failure) {
  std::string keys;
  int count = 0;
  std::istringstream lines{std::string(failure)};
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with("  ") || line.find(", and is now ") == std::string::npos) continue;
    keys += (count++ > 0 ? ", " : "") + line.substr(2, line.find(" was ") - 2);
  }
  if (count > 0) return keys + (count > 1 ? " have changed" : " has changed");
  if (const std::string rest = rest_of_line(failure, ", so the change of "); !rest.empty())
    return rest.substr(0, rest.find(" would ")) + " has changed";
  return std::string(failure.substr(0, std::min(failure.find('\n'), failure.find("; "))));
}

std::string_view failure_in(std::string_view output) {
  if (output.ends_with('\n')) output.remove_suffix(1);
  constexpr std::string_view opening = "\nrondo: ";
  if (const std::size_t at = output.rfind(opening); at != std::string_view::npos)
    return output.substr(at + opening.size());
  return output.substr(output.starts_with(opening.substr(1)) ? opening.size() - 1 : output.rfind('\n') + 1);
}

}  // namespace rondo::launch
