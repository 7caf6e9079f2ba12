#include "launch/deck/syntax.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include <rondo/error.hpp>

#include "launch/deck/text.hpp"

namespace rondo::deck {
namespace {

/// What editors, word processors and web pages put in a text, and what its writer meant.
constexpr std::array<std::pair<std::string_view, std::string_view>, 8> plain_forms{{
    {"\r\n", "\n"},
    {"\r", "\n"},
    {"\uFEFF", ""},   // byte-order mark
    {"\u200B", ""},   // zero-width space
    {"\u00A0", " "},  // no-break space
    {"\u202F", " "},  // narrow no-break space
    {"\u201C", "\""},
    {"\u201D", "\""},
}};

[[noreturn]] void refuse_at(std::string_view place, std::string_view reason) {
  throw InputError(fmt::format("{}: {}", place, reason));
}

void refuse_unprintable(std::string_view place, std::string_view text) {
  if (text.size() > max_key_bytes + max_value_bytes) {
    refuse_at(place, fmt::format("{} bytes are too many: a key may have {} and a value {}", text.size(), max_key_bytes,
                                 max_value_bytes));
  }
  const auto control = std::ranges::find_if(text, [](unsigned char c) { return (c < ' ' && c != '\t') || c == 0x7F; });
  if (control != text.end()) refuse_at(place, fmt::format("remove the control character {:#04x}", int{*control}));
}

std::string_view without_comment(std::string_view line) {
  for (std::size_t at = 0; at < line.size(); at = end_of_quotation(line, at) + 1) {
    if (line[at] == '#') return line.substr(0, at);
  }
  return line;
}

/// Parts of keys become the names of columns and files, so they hold nothing that a table or a path would act on.
bool is_key_part(std::string_view part) {
  const auto may_start = [](char c) { return is_word(c) || !is_ascii(c); };
  return !part.empty() && may_start(part.front()) &&
         std::ranges::all_of(part, [&](char c) { return may_start(c) || c == '+' || c == '-'; });
}

/// The dotted name as `Entry::key` holds it.
std::string canonical_key(std::string_view place, std::string_view written) {
  std::string key;
  for (std::size_t start = 0; start <= written.size();) {
    const std::size_t dot = std::min(written.find('.', start), written.size());
    const std::string_view part = trim(written.substr(start, dot - start));
    if (!is_key_part(part)) {
      refuse_at(place, fmt::format("'{}' is not a name: use words of letters, digits and _, joined by dots", written));
    }
    key += key == constants_section ? std::string(part) : lower_case(part);
    if (dot < written.size()) key += '.';
    start = dot + 1;
  }
  if (key.size() > max_key_bytes) refuse_at(place, fmt::format("a key may have {} bytes at most", max_key_bytes));
  return key;
}

/// Returns the prefix that the section gives its keys.
std::string parse_section(std::string_view place, std::string_view line) {
  if (line.back() != ']') refuse_at(place, fmt::format("expected [section] alone on its line, not '{}'", line));
  return canonical_key(place, trim(line.substr(1, line.size() - 2))) + '.';
}

Entry parse_assignment(const std::string& place, const std::string& section, std::string_view line) {
  if (line.starts_with("//") || line.find_first_of(";!%") == 0) refuse_at(place, "a comment starts with #");
  const std::size_t equals = line.find('=');
  if (equals == std::string_view::npos) refuse_at(place, fmt::format("expected key = value, not '{}'", line));

  Entry entry{canonical_key(place, section + std::string(trim(line.substr(0, equals)))),
              std::string(unquote(line.substr(equals + 1))), place};
  if (trim(entry.value).empty()) refuse_at(place, entry.key + " has no value");
  if (entry.value.size() > max_value_bytes) {
    refuse_at(place, fmt::format("the value of {} is longer than {} bytes", entry.key, max_value_bytes));
  }
  return entry;
}

}  // namespace

std::size_t end_of_quotation(std::string_view text, std::size_t open) {
  const bool is_apostrophe = open > 0 && is_word(text[open - 1]);
  if (!is_quote(text[open]) || is_apostrophe) return open;
  const std::size_t close = text.find(text[open], open + 1);
  return close == std::string_view::npos ? open : close;
}

std::string_view unquote(std::string_view text) {
  text = trim(text);
  const bool quoted = text.size() > 1 && end_of_quotation(text, 0) == text.size() - 1;
  return quoted ? text.substr(1, text.size() - 2) : text;
}

std::string plain_text(std::string_view name, std::string text) {
  if (text.find('\0') != std::string::npos) {
    refuse_at(name, "it holds NUL bytes, as UTF-16 and binary files do; save it as plain UTF-8 text");
  }
  for (const auto& [fancy, meant] : plain_forms) replace_all(text, fancy, meant);
  return text;
}

std::vector<Entry> parse_lines(std::string_view name, std::string_view text) {
  if (text.size() > max_deck_bytes) {
    refuse_at(name, fmt::format("a deck may have {} bytes at most; is this the right file?", max_deck_bytes));
  }
  const std::string plain = plain_text(name, std::string(text));

  std::vector<Entry> entries;
  std::string section;
  for (std::size_t start = 0, number = 1; start < plain.size(); ++number) {
    const std::size_t end = std::min(plain.find('\n', start), plain.size());
    const std::string_view line = trim(without_comment(std::string_view(plain).substr(start, end - start)));
    start = end + 1;
    if (line.empty()) continue;

    const std::string place = fmt::format("{}:{}", name, number);
    refuse_unprintable(place, line);
    if (line.front() == '[') {
      section = parse_section(place, line);
    } else {
      entries.push_back(parse_assignment(place, section, line));
    }
    if (entries.size() > max_entries) refuse_at(place, fmt::format("a deck may have {} keys at most", max_entries));
  }
  return entries;
}

Entry parse_override(std::string_view argument) {
  const std::string place(command_line);
  refuse_unprintable(place, argument);
  if (argument.find('=') == std::string_view::npos) {
    refuse_at(place, fmt::format("expected key=value, not '{}'; quote a value with blanks, as in grid.cells='8 8 8'",
                                 argument));
  }
  return parse_assignment(place, "", argument);
}

std::string to_line(const Entry& entry) {
  for (const std::string_view quote : {"", "\"", "'"}) {
    const std::string written = fmt::format("{0}{1}{0}", quote, entry.value);
    if (unquote(without_comment(written)) == entry.value) return fmt::format("{} = {}", entry.key, written);
  }
  entry.refuse("a deck cannot hold a # together with both kinds of quote");
}

}  // namespace rondo::deck
