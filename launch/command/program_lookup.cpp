#include "launch/command/program_lookup.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <optional>

#include <rondo/error.hpp>

#include "launch/deck/text.hpp"
#include "launch/os/environment.hpp"
#include "launch/os/files.hpp"

namespace rondo::launch {
namespace {

namespace fs = std::filesystem;

bool is_file(const fs::path& path) {
  std::error_code unreadable;
  return fs::is_regular_file(path, unreadable);
}

constexpr std::string_view where_programs_are = "beside rondo, on PATH or in this folder";

bool is_override(const std::string& word) { return !word.starts_with('-') && word.find('=') != std::string::npos; }

/// The first argument of a program is a deck if it reads as one. If it is a faulty deck, a simulation will say so.
std::optional<deck::Deck> try_deck(const fs::path& file, std::span<const std::string> arguments) {
  std::vector<std::string> overrides;
  std::ranges::copy_if(arguments, std::back_inserter(overrides), is_override);
  return deck::try_read_deck(file, overrides);
}

}  // namespace

FoundProgram::FoundProgram(std::vector<std::string> operands, fs::path folder, bool reads_arguments)
    : folder_(std::move(folder)), command_(std::move(operands)) {
  if (command_.empty()) return;
  const std::string first = command_[0];
  const std::span<const std::string> rest = std::span(command_).subspan(1, reads_arguments ? command_.size() - 1 : 0);
  if (rest.size() == 1 && rest[0] == "--help" && is_deck(first)) {
    command_[0] = program_of({first, deck::read_text(locate(first))});
  } else if (is_deck(first)) {
    const auto late = std::ranges::find_if(rest, [](const std::string& word) { return word.starts_with('-'); });
    if (late != rest.end()) throw InputError(fmt::format("command line: {} must come before the deck", *late));
    deck_file_ = locate(first);
    deck_.emplace(first, deck::read_text(deck_file_), rest);
    command_.insert(command_.begin(), program_of(*deck_));
  } else if (const std::optional<fs::path> program = find_program(first)) {
    command_[0] = *program;
    if (rest.empty()) return;
    deck_file_ = folder_ / rest[0];
    deck_ = try_deck(deck_file_, rest.subspan(1));
  } else {
    throw InputError(fmt::format("command line: there is no program or deck {} {}", first, where_programs_are));
  }
}

std::vector<std::string> FoundProgram::command_in(const fs::path& folder) const {
  std::vector<std::string> command = command_;
  if (command.empty() || folder.empty()) return command;
  command[0] = from_working_folder(command[0]);
  if (deck_ && folder / command[1] != deck_file_) command[1] = from_working_folder(deck_file_);
  return command;
}

fs::path FoundProgram::locate(const std::string& word) const {
  return is_file(folder_ / word) ? folder_ / word : fs::path(word);
}

/// A bare name is looked up beside rondo, then among the installed examples, then on PATH, then as a file.
std::optional<fs::path> FoundProgram::find_program(const std::string& name) const {
  const bool is_bare = name.find('/') == std::string::npos;
  if (is_bare) {
    for (const fs::path& folder : {own_executable().parent_path(), installation() / "libexec/rondo"}) {
      if (is_program(folder / name)) return folder / name;
    }
    if (std::optional<fs::path> program = find_on_path(name)) return program;
  }
  const fs::path file = locate(is_bare ? "./" + name : name);
  return is_program(file) ? std::optional(file) : std::nullopt;
}

/// Some file systems call every file executable, so an executable is a deck if it ends in .inp or has an `app` line.
bool FoundProgram::is_deck(const std::string& word) const {
  if (deck::lower_case(word).ends_with(".inp")) return true;
  const fs::path file = locate(word);
  if (!is_file(file)) return false;
  const std::optional<fs::path> program = find_program(word);
  if (!program) return true;
  if (std::error_code unreadable; !fs::equivalent(*program, file, unreadable)) return false;
  const std::optional<deck::Deck> deck = deck::try_read_deck(file);
  return deck && deck->find("app") != nullptr && !deck::read_text(file).starts_with("#!");
}

fs::path FoundProgram::program_of(const deck::Deck& deck) const {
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

}  // namespace rondo::launch
