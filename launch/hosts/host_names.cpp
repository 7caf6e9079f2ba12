#include "launch/hosts/host_names.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>

#include <rondo/error.hpp>

#include "launch/deck/text.hpp"

namespace rondo::launch {
namespace {

constexpr std::size_t max_name_length = 255;

std::optional<std::uint64_t> read_digits(std::string_view digits) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  return error == std::errc() && end == digits.end() ? std::optional(number) : std::nullopt;
}

/// The numbers of "08-11,15", each as wide as the first of its range. There may be `most` of them.
std::vector<std::string> numbers_in(std::string_view ranges, std::size_t most, std::string_view item,
                                    std::string_view place) {
  std::vector<std::string> numbers;
  for (std::size_t start = 0, end = 0; start <= ranges.size(); start = end + 1) {
    end = std::min(ranges.find(',', start), ranges.size());
    const std::string_view range = ranges.substr(start, end - start);
    const std::string_view low = range.substr(0, range.find('-'));
    const std::optional<std::uint64_t> first = read_digits(low);
    const std::optional<std::uint64_t> last = low == range ? first : read_digits(range.substr(low.size() + 1));
    if (!first || !last || *first > *last) {
      refuse_word(place, item, "brackets hold numbers and rising ranges, as in n[1,08-11]");
    }
    if (*last - *first >= most - numbers.size()) {
      refuse_word(place, item, fmt::format("a job has at most {} hosts", max_hosts));
    }
    for (std::uint64_t i = 0; i <= *last - *first; ++i)
      numbers.push_back(fmt::format("{:0{}}", *first + i, low.size()));
  }
  return numbers;
}

}  // namespace

void refuse_word(std::string_view place, std::string_view word, std::string_view reason) {
  constexpr std::size_t most_shown = 80;
  std::string shown;
  // A no-break space or a control character would otherwise be invisible.
  for (const unsigned char c : word.substr(0, most_shown)) {
    shown += c >= ' ' && c <= '~' ? std::string(1, static_cast<char>(c)) : fmt::format("\\x{:02x}", c);
  }
  throw InputError(fmt::format("{}: {}{}: {}", place, shown, word.size() > most_shown ? "..." : "", reason));
}

std::vector<std::string_view> split_items(std::string_view list) {
  std::vector<std::string_view> items;
  bool in_brackets = false;
  for (std::size_t start = 0, at = 0; at <= list.size(); ++at) {
    if (at == list.size() || (!in_brackets && (list[at] == ',' || list[at] == '\n' || deck::is_blank(list[at])))) {
      if (at > start) items.push_back(list.substr(start, at - start));
      start = at + 1;
    } else if (list[at] == '[' || list[at] == ']') {
      in_brackets = list[at] == '[';
    }
  }
  return items;
}

std::vector<std::string> expand_ranges(std::string_view item, std::string_view place) {
  std::vector<std::string> names = {""};
  std::string_view rest = item;
  for (std::size_t open = 0; (open = rest.find('[')) != std::string_view::npos;) {
    const std::size_t close = rest.find(']', open);
    if (close == std::string_view::npos) refuse_word(place, item, "a [ has no ]");
    const std::vector<std::string> numbers =
        numbers_in(rest.substr(open + 1, close - open - 1), max_hosts / names.size(), item, place);
    const bool is_last = rest.find('[', close) == std::string_view::npos;
    std::vector<std::string> longer(names.size() * numbers.size());
    for (std::size_t i = 0; i < names.size(); ++i) {
      for (std::size_t j = 0; j < numbers.size(); ++j) {
        // Slurm's order: the last range varies fastest, and then the first, the second and so on.
        std::string& name = longer[is_last ? i * numbers.size() + j : j * names.size() + i];
        name = fmt::format("{}{}{}", names[i], rest.substr(0, open), numbers[j]);
        check_name(name, place);
      }
    }
    names = std::move(longer);
    rest.remove_prefix(close + 1);
  }
  for (std::string& name : names) check_name(name += rest, place);
  return names;
}

void check_name(std::string_view name, std::string_view place) {
  const auto is_allowed = [](char c) { return deck::is_word(c) || c == '.' || c == '-'; };
  if (name.empty() || !deck::is_word(name.front()) || !std::ranges::all_of(name, is_allowed)) {
    refuse_word(place, name, "a name is made of A-Z, a-z, 0-9, _, . and -, and starts with neither . nor -");
  }
  if (name.size() > max_name_length) {
    refuse_word(place, name, fmt::format("a name has at most {} characters", max_name_length));
  }
}

bool is_ipv6_address(std::string_view text) {
  in6_addr address{};
  // inet_pton would stop at a NUL, and vouch for whatever follows.
  return text.find('\0') == std::string_view::npos && inet_pton(AF_INET6, std::string(text).c_str(), &address) == 1;
}

int parse_count(std::string_view digits, int most, std::string_view meaning, std::string_view word,
                std::string_view place) {
  const std::uint64_t count = read_digits(digits).value_or(0);
  if (count < 1 || count > static_cast<std::uint64_t>(most)) {
    refuse_word(place, word, fmt::format("expected {}, from 1 to {}", meaning, most));
  }
  return static_cast<int>(count);
}

}  // namespace rondo::launch
