#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "launch/deck/deck.hpp"

namespace rondo::launch {

class KeyTypes;

/// The value as a number if it is one, so that 1e3 and 10^3 are alike, and otherwise as it is written.
std::string evaluated_value(const deck::Deck& deck, const deck::Entry& entry);

/// A key that could make the results of two decks differ. Input files are left to a restart, which knows their
/// contents.
std::optional<std::string> changed_key(const deck::Deck& before, const deck::Deck& now, const KeyTypes& types);

/// The same, between the deck that a results folder holds and this one.
std::optional<std::string> key_changed_in(const std::filesystem::path& results, const deck::Deck& now,
                                          const KeyTypes& types);

}  // namespace rondo::launch
