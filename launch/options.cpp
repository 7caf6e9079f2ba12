#include "launch/options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdlib>

namespace rondo::launch {
namespace {

// The types of option. Each has a `syntax`, reads a value with `parse` and writes one with `show`.

struct CountType {
  std::string syntax = "N";
  static constexpr int most = 1 << 24;

  static int parse(const deck::Entry& entry, const deck::Deck& deck) {
    const std::int64_t count = deck.integer(entry);
    if (count < 1 || count > most) entry.refuse(fmt::format("it must be from 1 to {}", most));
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

template <class Item>
struct ListType {
  Item item;
  std::string syntax = item.syntax + ",...";

  auto parse(const deck::Entry& entry, const deck::Deck& deck) const {
    std::vector<decltype(item.parse(entry, deck))> values;
    for (const deck::Entry& each : entry.items()) values.push_back(item.parse(each, deck));
    if (values.empty()) entry.refuse("the list is empty");
    return values;
  }
  std::string show(const auto& values) const {
    std::string text;
    for (const auto& value : values) text += (text.empty() ? "" : ",") + item.show(value);
    return text;
  }
};

/// For an option whose default is no value, but a behaviour.
template <class Type>
struct Otherwise : Type {
  std::string_view behaviour;

  std::string show(const auto& value) const { return value ? Type::show(*value) : std::string(behaviour); }
};

/// Follows a path of member pointers down from `object`.
template <class... Member>
auto& member_of(auto& object, Member... path) {
  return (object.*....*path);
}

template <class Type, class... Member>
Option option_row(std::string key, const Type& type, std::string_view help, Member... path) {
  const Options defaults;
  return {std::move(key), type.syntax, type.show(member_of(defaults, path...)), help,
          [=](Options& options, const deck::Entry& entry, const deck::Deck& deck) {
            member_of(options, path...) = type.parse(entry, deck);
          }};
}

std::vector<Option> make_option_table() {
  using comm::Settings;
  using topology::Policy;
  return {
      option_row("launch.ranks", Otherwise<CountType>{{}, "one per core"}, "how many ranks to start", &Options::ranks),
      option_row("launch.map_by", KeywordType<topology::MapBy>{{"slot", "node", "package", "numa", "l3", "core"}},
                 "the order in which ranks take their places", &Options::placement, &Policy::map_by),
      option_row("launch.bind_to", KeywordType<topology::BindTo>{{"share", "core", "l3", "numa", "package", "none"}},
                 "where a rank and its threads may run", &Options::placement, &Policy::bind_to),
      option_row("launch.cores_per_rank", Otherwise<CountType>{{}, "an equal share"},
                 "the cores, and so the threads, of each rank", &Options::placement, &Policy::cores_per_rank),
      option_row("launch.tag_output", BooleanType{""}, "start each line of output with its rank", &Options::tag_output),
      option_row("launch.timeout", Otherwise<SecondsType>{{}, "none"}, "end the job with status 124 after this long",
                 &Options::timeout_seconds),
      option_row("launch.grace", SecondsType{}, "how long ranks have to end after a signal or the timeout",
                 &Options::grace_seconds),
      option_row("comm.wait", KeywordType<comm::WaitMode>{{"adaptive", "spin", "yield", "sleep"}},
                 "what a rank does while it waits", &Options::comm, &Settings::wait),
      option_row("comm.eager_limit", Otherwise<BytesType>{{comm::max_eager_bytes}, "16K in shared memory, else 64K"},
                 "the longest message that may travel before its receive is posted", &Options::comm,
                 &Settings::eager_limit_bytes),
      option_row("comm.unmatched_limit", BytesType{}, "the most payload that a rank holds for receives not yet posted",
                 &Options::comm, &Settings::unmatched_limit_bytes),
      option_row("comm.single_copy", BooleanType{}, "copy long messages straight from one process to another",
                 &Options::comm, &Settings::single_copy),
  };
}

/// Applies the entries of [launch] and [comm], and passes over the simulation's.
void set_from_entries(Options& options, std::span<const deck::Entry> entries, const deck::Deck& deck) {
  for (const deck::Entry& entry : entries) {
    if (!entry.key.starts_with("launch.") && !entry.key.starts_with("comm.")) continue;
    const auto option = std::ranges::find(option_table(), entry.key, &Option::key);
    if (option == option_table().end()) {
      std::vector<std::string> keys(option_table().size());
      std::ranges::transform(option_table(), keys.begin(), &Option::key);
      entry.refuse_key(keys);
    }
    option->set(options, entry, deck);
  }
}

}  // namespace

std::string Option::flag() const {
  std::string name = key.substr(key.find('.') + 1);
  std::ranges::replace(name, '_', '-');
  return name;
}

std::string Option::variable() const {
  std::string name = key.substr(key.find('.') + 1);
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::toupper(c); });
  return "RONDO_" + name;
}

std::span<const Option> option_table() {
  static const std::vector<Option> table = make_option_table();
  return table;
}

Options resolve_options(const deck::Deck& deck, std::span<const Flag> flags) {
  Options options;
  set_from_entries(options, deck.entries(), deck);
  for (const Option& option : option_table()) {
    const char* value = std::getenv(option.variable().c_str());
    if (value != nullptr && *value != '\0') option.set(options, {option.variable(), value, "environment"}, deck);
  }
  set_from_entries(options, deck.overrides(), deck);
  for (const Flag& flag : flags) flag.option->set(options, flag.entry, deck);
  return options;
}

}  // namespace rondo::launch
