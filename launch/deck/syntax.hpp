#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "launch/deck/deck.hpp"

// From text to entries and back.

namespace rondo::deck {

// Far above any real deck, and low enough that one at the limits is still read at once.
inline constexpr std::size_t max_deck_bytes = 1 << 20;
inline constexpr std::size_t max_entries = 2000;
inline constexpr std::size_t max_key_bytes = 100;
inline constexpr std::size_t max_value_bytes = 4096;

inline constexpr std::string_view constants_section = "constants.";
/// The place of an override.
inline constexpr std::string_view command_line = "command line";

/// The text of a file without what editors add: other line ends, byte-order marks, and fancy blanks and quotes.
std::string plain_text(std::string_view name, std::string text);

/// Every `key = value` of a deck, repeats included. `name` is what messages call it.
std::vector<Entry> parse_lines(std::string_view name, std::string_view text);

/// A `key=value` from the command line. It has no comment, so its value may hold a `#`.
Entry parse_override(std::string_view argument);

/// A line that `parse_lines` reads as this entry, outside any section.
std::string to_line(const Entry& entry);

/// The position of the quote that closes one at `open`, or `open` itself if no quotation starts there.
std::size_t end_of_quotation(std::string_view text, std::size_t open);

/// The text without the blanks around it and then, if it is one quotation, without its quotes.
std::string_view unquote(std::string_view text);

}  // namespace rondo::deck
