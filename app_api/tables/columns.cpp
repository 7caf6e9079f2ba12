#include "app_api/tables/columns.hpp"

#include <boost/algorithm/string.hpp>

#include <algorithm>
#include <map>
#include <vector>

#include <rondo/constants.hpp>

#include "launch/deck/text.hpp"

namespace rondo::table {
namespace {

using Words = std::initializer_list<std::string_view>;

bool is_among(std::string_view word, Words words) { return std::ranges::count(words, word) > 0; }

bool holds_any(std::string_view text, Words parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return text.find(part) != std::string_view::npos; });
}

std::optional<int> quantity_named(std::string_view name) {
  if (name == "w") return weight_quantity;
  if (is_among(name, {"u_x", "u_y", "u_z"})) return first_momentum + (name.back() - 'x');
  const auto* const found = std::ranges::find(quantity_names, name);
  return found == quantity_names.end() ? std::nullopt : std::optional<int>(found - quantity_names.begin());
}

/// Returns one spelling for all of "m s^-1", "m_per_s" and "in M/S".
std::string plain_unit(std::string_view written) {
  std::string unit = deck::lower_case(written);
  std::ranges::replace(unit, '_', ' ');
  for (const std::string_view filler : {"in ", "units of ", "over "}) {
    if (unit.starts_with(filler)) unit.erase(0, filler.size());
  }
  constexpr std::array<std::pair<std::string_view, std::string_view>, 9> spellings{{{"\u00B5", "u"},
                                                                                    {"\u03BC", "u"},
                                                                                    {"\u03B2", "beta"},
                                                                                    {"\u03B3", "gamma"},
                                                                                    {"\u00B7", ""},
                                                                                    {"\u2212", "-"},
                                                                                    {"\u207B\u00B9", "-1"},
                                                                                    {"per", "/"},
                                                                                    {"sec", "s"}}};
  for (const auto& [other, usual] : spellings) deck::replace_all(unit, other, usual);
  std::erase_if(unit, boost::is_any_of(" *.^{}$\\"));
  deck::replace_all(unit, "s-1", "/s");
  return unit;
}

std::optional<double> size_of_length(std::string_view unit) {
  static const std::map<std::string_view, double> sizes{
      {"m", 1},     {"meter", 1}, {"meters", 1}, {"metre", 1},     {"metres", 1},     {"km", 1e3}, {"cm", 1e-2},
      {"mm", 1e-3}, {"um", 1e-6}, {"mum", 1e-6}, {"micron", 1e-6}, {"microns", 1e-6}, {"nm", 1e-9}};
  return sizes.contains(unit) ? std::optional(sizes.at(unit)) : std::nullopt;
}

std::vector<std::string> words_of(const std::string& name) {
  std::vector<std::string> words;
  boost::split(words, name, [](char c) { return c == '_' || (deck::is_ascii(c) && !deck::is_word(c)); });
  return words;
}

/// Returns what is left of a name without the axis that it begins or ends with, as "p" of "px", "p_x" and "p1".
std::optional<std::string> stem_for(int axis, const std::string& name) {
  const std::string letters = boost::join(words_of(name), "");
  if (letters.ends_with("energy") || letters.ends_with("velocity")) return std::nullopt;
  const char letter = static_cast<char>('x' + axis);
  if (letters.ends_with(letter) || letters.ends_with(static_cast<char>('1' + axis))) {
    return letters.substr(0, letters.size() - 1);
  }
  return letters.starts_with(letter) ? std::optional(letters.substr(1)) : std::nullopt;
}

bool names_motion(std::string_view name) {
  return is_among(name, {"u", "v", "p", "g", "bg", "gb", "gv", "vel", "mom", "ek", "ke", "ekin"}) ||
         holds_any(name, {"veloc", "speed", "momen", "beta", "gamma", "energ", "kinetic", "\u03B2", "\u03B3"});
}

}  // namespace

std::optional<double> size_of_unit(int quantity, std::string_view written) {
  const std::string unit = plain_unit(written);
  const bool is_one = is_among(unit, {"1", "-", "none", "dimensionless"});
  if (unit == "si") return 1;
  // Letter case is ignored, except that Mm must not be read as millimetres.
  if (written.starts_with("Mm")) return std::nullopt;
  if (is_position(quantity)) return size_of_length(unit);
  if (!is_momentum(quantity)) return is_one || is_among(unit, {"#", "particles"}) ? std::optional(1.0) : std::nullopt;
  if (is_one || is_among(unit, {"c", "mc", "betagamma", "gammabeta"})) return constants::c;
  if (is_among(unit, {"ms", "mps"})) return 1;
  return unit.ends_with("/s") ? size_of_length(unit.substr(0, unit.size() - 2)) : std::nullopt;
}

std::string_view known_units(int quantity) {
  if (is_position(quantity)) return "m, km, cm, mm, um or nm";
  return is_momentum(quantity) ? "m/s, km/s, cm/s or c" : "1, since it counts real particles";
}

Column::Column(std::string_view written) : heading(written), name(deck::lower_case(written)) {
  const std::size_t bracket = written.find_first_of("([{");
  if (bracket != std::string_view::npos && boost::is_any_of(")]}")(written.back())) {
    name = deck::lower_case(deck::trim(written.substr(0, bracket)));
    boost::trim_right_if(name, boost::is_any_of("_/ "));
    unit = deck::trim(written.substr(bracket + 1, written.size() - bracket - 2));
  }
  quantity = quantity_named(name);
  if (quantity || !unit.empty()) return;

  // Without brackets only a known unit counts as one: "x_mm" is x, and "x_old" and "ux_1" are other columns.
  for (std::size_t end = 0; (end = name.find_first_of("/_ .", end + 1)) != std::string::npos;) {
    const std::optional<int> named = quantity_named(name.substr(0, end));
    const std::string rest = boost::trim_copy_if(heading.substr(end), boost::is_any_of("/_ ."));
    if (!named || is_among(rest, {"1", "-"}) || !size_of_unit(*named, rest)) continue;
    name.resize(end);
    quantity = named;
    unit = rest;
    return;
  }
}

bool Column::resembles(int absent) const {
  const std::vector<std::string> words = words_of(name);
  const std::string axis(1, static_cast<char>('x' + absent % 3));
  const bool has_axis = std::ranges::count(words, axis) > 0;
  if (is_position(absent)) {
    const std::optional<std::string> stem = stem_for(absent, name);
    return (words.front() == axis && !name.ends_with('\'')) || (has_axis && holds_any(name, {"pos", "coord"})) ||
           (stem && (*stem == axis || is_among(*stem, {"0", "r", "pos", "position", "coord"})));
  }
  const auto is_component = [&](const std::string& word) {
    const std::optional<std::string> stem = stem_for(absent % 3, word);
    // One other letter may be a slip for u, unless it is that of a field, a current, a force, a spin or a step.
    const bool is_slip =
        stem && stem->size() == 1 && boost::is_from_range('a', 'z')(stem->front()) && !holds_any("abdefjs", {*stem});
    return is_slip || (stem && (names_motion(*stem) || is_among(*stem, {"dot", "prime", "uu"}))) ||
           word.starts_with(quantity_names[absent]) || (has_axis && names_motion(word));
  };
  return name == axis + '\'' || is_component(name) || std::ranges::any_of(words, is_component);
}

bool Column::tells_of_motion() const {
  for (int momentum = first_momentum; momentum < weight_quantity; ++momentum) {
    if (resembles(momentum)) return true;
  }
  const std::string plain = plain_unit(unit);
  const bool is_slip = name.size() == 2 && name.starts_with('u');
  return is_slip || std::ranges::any_of(words_of(name), names_motion) || plain.ends_with("/s") ||
         holds_any(plain, {"ev"});
}

}  // namespace rondo::table
