#include "launch/command/job_request.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>
#include <sstream>

#include <rondo/error.hpp>

#include "launch/deck/text.hpp"
#include "launch/os/environment.hpp"

namespace rondo::launch {
namespace {

namespace fs = std::filesystem;

bool is_file(const fs::path& path) {
  std::error_code unreadable;
  return fs::is_regular_file(path, unreadable);
}

/// A bare name is looked up beside rondo, then among the installed examples, then on PATH, then in the current folder.
std::optional<fs::path> find_program(const std::string& name) {
  std::vector<fs::path> candidates;
  if (name.find('/') != std::string::npos) {
    candidates.emplace_back(name);
  } else {
    candidates.push_back(own_executable().parent_path() / name);
    candidates.push_back(installation() / "libexec/rondo" / name);
    const char* path = std::getenv("PATH");
    std::istringstream folders(path != nullptr ? path : "/usr/bin:/bin");
    for (std::string folder; std::getline(folders, folder, ':');)
      candidates.push_back(fs::path(folder.empty() ? "." : folder) / name);
    candidates.push_back(fs::path(".") / name);
  }
  const auto found = std::ranges::find_if(
      candidates, [](const fs::path& file) { return is_file(file) && access(file.c_str(), X_OK) == 0; });
  return found != candidates.end() ? std::optional(*found) : std::nullopt;
}

constexpr std::string_view where_programs_are = "beside rondo, on PATH or in this folder";

bool is_override(const std::string& word) { return !word.starts_with('-') && word.find('=') != std::string::npos; }

/// The first argument of a program is a deck if it reads as one. If it is a faulty deck, a simulation will say so.
std::optional<deck::Deck> deck_among(std::span<const std::string> arguments) {
  if (arguments.empty()) return std::nullopt;
  std::vector<std::string> overrides;
  std::ranges::copy_if(arguments.subspan(1), std::back_inserter(overrides), is_override);
  return deck::try_read_deck(arguments[0], overrides);
}

/// Some file systems call every file executable, so an executable is a deck if it ends in .inp or has an `app` line.
bool is_deck(const std::string& word) {
  if (deck::lower_case(word).ends_with(".inp")) return true;
  if (!is_file(word)) return false;
  const std::optional<fs::path> program = find_program(word);
  if (!program) return true;
  if (std::error_code unreadable; !fs::equivalent(*program, word, unreadable)) return false;
  const std::optional<deck::Deck> deck = deck::try_read_deck(word);
  return deck && deck->find("app") != nullptr && !deck::read_text(word).starts_with("#!");
}

fs::path program_of(const deck::Deck& deck) {
  const deck::Entry* app = deck.find("app");
  if (app == nullptr) {
    throw InputError(fmt::format(
        "{} is not executable, and as a deck it has no `app = PROGRAM` line; add one, or name the program before it",
        deck.name()));
  }
  const std::optional<fs::path> program = find_program(app->value);
  if (!program) app->refuse(fmt::format("there is no such program {}", where_programs_are));
  return *program;
}

}  // namespace

JobRequest::JobRequest(const CommandLine& line) : command(line.operands) {
  std::optional<deck::Deck> deck;
  if (!command.empty()) {
    const std::span<const std::string> rest = std::span(line.operands).subspan(1);
    if (rest.size() == 1 && rest[0] == "--help" && is_deck(command[0])) {
      command[0] = program_of({command[0], deck::read_text(command[0])});
    } else if (is_deck(command[0])) {
      const auto late = std::ranges::find_if(rest, [](const std::string& word) { return word.starts_with('-'); });
      if (late != rest.end()) throw InputError(fmt::format("command line: {} must come before the deck", *late));
      deck.emplace(command[0], deck::read_text(command[0]), rest);
      command.insert(command.begin(), program_of(*deck));
    } else if (const std::optional<fs::path> program = find_program(command[0])) {
      deck = deck_among(rest);
      command[0] = *program;
    } else {
      throw InputError(fmt::format("command line: there is no program or deck {} {}", command[0], where_programs_are));
    }
  }
  options = resolve_options(deck.value_or(deck::Deck("", "")), line.flags);
  // A shell cannot trap a signal that is ignored as it starts.
  options.ignores_early_sigusr1 = deck && std::ifstream(command[0]).get() != '#';
}

}  // namespace rondo::launch
