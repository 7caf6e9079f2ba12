#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "launch/deck/deck.hpp"

namespace rondo::launch {

/// The program and the deck that the operands of one part name. Both are looked for in the folder in which the ranks
/// are to start, and then in the current one.
class FoundProgram {
 public:
  /// `folder` is absolute, or empty for the current folder. Without `reads_arguments`, only the first word is looked
  /// at.
  FoundProgram(std::vector<std::string> operands, std::filesystem::path folder, bool reads_arguments);

  const std::optional<deck::Deck>& deck() const { return deck_; }
  /// The program's path and its arguments, for ranks that start in `folder`. A deck may have chosen another.
  std::vector<std::string> command_in(const std::filesystem::path& folder) const;

 private:
  std::filesystem::path locate(const std::string& word) const;
  std::optional<std::filesystem::path> find_program(const std::string& name) const;
  bool is_deck(const std::string& word) const;
  std::filesystem::path program_of(const deck::Deck& deck) const;

  std::filesystem::path folder_;
  std::vector<std::string> command_;
  std::optional<deck::Deck> deck_;
  std::filesystem::path deck_file_;
};

}  // namespace rondo::launch
