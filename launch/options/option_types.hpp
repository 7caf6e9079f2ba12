#pragma once

#include <boost/program_options/parsers.hpp>
#include <boost/token_functions.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cstdlib>

#include "launch/deck/text.hpp"
#include "launch/hosts/host_names.hpp"
#include "launch/options/options.hpp"

// The types of option. Each has a `syntax`, reads a value with `parse`, and writes a default with `show`.

namespace rondo::launch {

/// As "command line: --host".
inline std::string place_and_key(const deck::Entry& entry) { return entry.place + ": " + entry.key; }

struct CountType {
  std::string syntax = "N";
  int least = 1;
  int most = max_ranks;

  int parse(const deck::Entry& entry, const deck::Deck& deck) const {
    const std::int64_t count = deck.integer(entry);
    if (count < least || count > most) entry.refuse(fmt::format("it must be from {} to {}", least, most));
    return static_cast<int>(count);
  }
  static std::string show(int count) { return std::to_string(count); }
};

struct SecondsType {
  std::string syntax = "SECONDS";
  static constexpr double most = 1e9;

  static double parse(const deck::Entry& entry, const deck::Deck& deck) {
    const double seconds = deck.number(entry);
    if (seconds <= 0 || seconds > most) entry.refuse(fmt::format("it must be above 0 and at most {:g} seconds", most));
    return seconds;
  }
  static std::string show(double seconds) { return fmt::format("{}", seconds); }
};

/// An expression, or a whole number with a binary unit: 64K, 64 KiB, 64kB.
struct BytesType {
  std::int64_t most = std::int64_t{1} << 40;
  std::string syntax = "BYTES";
  static constexpr std::string_view units = "KMG";

  std::size_t parse(const deck::Entry& entry, const deck::Deck& deck) const {
    const std::optional<std::int64_t> literal = with_unit(entry.value);
    const std::int64_t bytes = literal ? *literal : deck.integer(entry);
    if (bytes < 0 || bytes > most) entry.refuse("it must be from 0 to " + show(most));
    return bytes;
  }
  static std::string show(std::size_t bytes) {
    std::string unit;
    for (const char* next = units.begin(); next != units.end() && bytes > 0 && bytes % 1024 == 0; bytes /= 1024) {
      unit = *next++;
    }
    return std::to_string(bytes) + unit;
  }

 private:
  static std::optional<std::int64_t> with_unit(std::string_view text) {
    int count = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
    const std::string_view unit(std::find_if(end, text.end(), [](char c) { return c != ' '; }), text.end());
    if (error != std::errc() || unit.empty()) return std::nullopt;
    const std::size_t power = units.find(static_cast<char>(std::toupper(static_cast<unsigned char>(unit[0]))));
    const std::string_view rest = unit.substr(1);
    if (power == std::string_view::npos || !(rest.empty() || rest == "B" || rest == "iB")) return std::nullopt;
    return count * (std::int64_t{1024} << 10 * power);
  }
};

struct BooleanType {
  std::string syntax = "on|off";

  static bool parse(const deck::Entry& entry, const deck::Deck& /*deck*/) { return entry.boolean(); }
  static std::string show(bool on) { return on ? "on" : "off"; }
};

/// `names` are in the order of the enumerators.
template <class Enum>
struct KeywordType {
  std::vector<std::string> names;
  std::string syntax = fmt::format("{}", fmt::join(names, "|"));

  Enum parse(const deck::Entry& entry, const deck::Deck& /*deck*/) const {
    return static_cast<Enum>(entry.keyword(names));
  }
  std::string show(Enum value) const { return names[static_cast<std::size_t>(value)]; }
};

/// The transport that other runtimes know by this name.
inline std::optional<std::string_view> transport_known_as(std::string_view name) {
  if (name == "sm" || name == "vader" || name == "smcuda") return "shm";
  if (name == "tcp") return "tcp";
  if (name == "mx" || name == "openib" || name == "ib" || name == "ibverbs") return "verbs";
  if (name == "ofi" || name == "psm2" || name == "libfabric") return "fabric";
  return std::nullopt;
}

struct TransportsType {
  std::string syntax = "shm,tcp,verbs,fabric";

  static comm::Transports parse(const deck::Entry& entry, const deck::Deck& /*deck*/) {
    const std::vector<std::string> names = {"shm", "tcp", "verbs", "fabric"};
    std::array<bool, 4> listed{};
    for (const deck::Entry& item : entry.items()) {
      const std::string name = deck::lower_case(item.value);
      if (const auto own = transport_known_as(name); own && own != name)
        item.refuse(fmt::format("Rondo calls this transport {}", *own));
      listed.at(item.keyword(names)) = true;
    }
    if (std::ranges::count(listed, true) == 0) entry.refuse("the list is empty");
    return {.shm = listed[0], .tcp = listed[1], .verbs = listed[2], .fabric = listed[3]};
  }
};

inline std::vector<std::string> names_listed(const deck::Entry& entry) {
  const std::vector<std::string_view> items = split_items(entry.value);
  if (items.empty()) entry.refuse("the list is empty");
  return {items.begin(), items.end()};
}

struct DevicesType {
  std::string syntax = "DEVICE[:PORT],...";

  static std::vector<std::string> parse(const deck::Entry& entry, const deck::Deck& /*deck*/) {
    std::vector<std::string> devices = names_listed(entry);
    for (const std::string_view device : devices) {
      const std::size_t colon = device.find(':');
      if (colon == 0) refuse_word(place_and_key(entry), device, "expected a device before the colon");
      if (colon != std::string_view::npos)
        parse_count(device.substr(colon + 1), 255, "a port after the colon", device, place_and_key(entry));
    }
    return devices;
  }
};

/// Administrators write these keys in hexadecimal. The top bit, which marks full members, may be given or not.
struct PartitionKeyType {
  std::string syntax = "0xKEY";

  static int parse(const deck::Entry& entry, const deck::Deck& /*deck*/) {
    const std::string_view text = entry.value;
    const bool has_prefix = text.starts_with("0x") || text.starts_with("0X");
    std::uint16_t key = 0;
    const auto [end, error] = std::from_chars(text.begin() + (has_prefix ? 2 : 0), text.end(), key, 16);
    if (!has_prefix || error != std::errc() || end != text.end() || key % 0x8000 == 0)
      entry.refuse("expected a hexadecimal key such as 0x8001, other than 0x0 and 0x8000, and at most 0xffff");
    return key;
  }
};

struct PortsType {
  std::string syntax = "FIRST-LAST";

  static comm::PortRange parse(const deck::Entry& entry, const deck::Deck& /*deck*/) {
    const auto port = [&](std::string_view digits) {
      return static_cast<std::uint16_t>(
          parse_count(deck::trim(digits), 65535, "a port", entry.value, place_and_key(entry)));
    };
    const std::string_view text = entry.value;
    const std::size_t dash = text.find_first_of("-:");
    const comm::PortRange range{port(text.substr(0, dash)),
                                port(dash == std::string_view::npos ? text : text.substr(dash + 1))};
    if (range.first > range.last) entry.refuse("the lower port comes first");
    return range;
  }
};

struct InterfacesType {
  std::string syntax = "NAME|SUBNET,...";

  static std::vector<std::string> parse(const deck::Entry& entry, const deck::Deck& /*deck*/) {
    std::vector<std::string> interfaces = names_listed(entry);
    for (const std::string& each : interfaces) {
      if (!comm::is_filter_entry(each))
        entry.refuse(each + " is neither an interface nor a subnet such as 10.1.0.0/16");
    }
    return interfaces;
  }
};

/// Words with a shell's quotes and backslashes, and none of its expansions.
struct CommandType {
  std::string syntax = "COMMAND";

  static std::vector<std::string> parse(const deck::Entry& entry, const deck::Deck& /*deck*/) {
    try {
      std::vector<std::string> words = boost::program_options::split_unix(entry.value);
      if (words.empty()) entry.refuse("the command is empty");
      return words;
    } catch (const boost::escaped_list_error&) {
      entry.refuse("a backslash may stand only before a quote, a blank or another backslash");
    }
  }
};

/// Gives "NAME=value". A bare name takes its value from this process.
struct VariableType {
  std::string syntax = "NAME[=VALUE]";

  static std::string parse(const deck::Entry& entry, const deck::Deck& /*deck*/) {
    const std::string name = entry.value.substr(0, entry.value.find('='));
    if (name.empty() || deck::is_digit(name[0]) || !std::ranges::all_of(name, deck::is_word)) {
      entry.refuse("the name of a variable is made of A-Z, a-z, 0-9 and _, and does not start with a digit");
    }
    if (name != entry.value) return entry.value;
    const char* value = std::getenv(name.c_str());
    if (value == nullptr) entry.refuse(fmt::format("this variable is not set; set it, or write {}=VALUE", name));
    return name + "=" + value;
  }
};

/// Wraps the type of an option whose default --help describes in words.
template <class Type>
struct DescribedDefault : Type {
  std::string_view behaviour;

  std::string show(const auto& /*value*/) const { return std::string(behaviour); }
};

}  // namespace rondo::launch
