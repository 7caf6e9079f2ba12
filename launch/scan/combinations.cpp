#include "launch/scan/combinations.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <rondo/error.hpp>

#include "launch/deck/syntax.hpp"
#include "launch/deck/text.hpp"

namespace rondo::launch {
namespace {

/// An override for each item between the value's commas. Blanks do not separate, since an expression may have them.
std::vector<std::string> split_at_commas(const std::string& argument, const deck::Entry& entry) {
  std::ptrdiff_t separators = std::ranges::count(entry.value, ',');
  const bool is_quoted = deck::trim(std::string_view(argument).substr(argument.find('=') + 1)) != entry.value;
  if (separators == 0 || is_quoted) return {argument};

  std::vector<std::string> overrides;
  for (const deck::Entry& item : entry.items()) {
    separators -= std::ranges::count(item.value, ',');
    overrides.push_back(fmt::format("{}={}", entry.key, item.value));
  }
  return separators > 0 ? overrides : std::vector{argument};
}

}  // namespace

Combinations::Combinations(std::span<const std::string> arguments, const KeyTypes& types) {
  for (const std::string& argument : arguments) {
    const deck::Entry entry = deck::parse_override(argument);
    const auto earlier = std::ranges::find(axes_, entry.key, &Axis::key);
    Axis& axis = earlier != axes_.end() ? *earlier : axes_.emplace_back(Axis{entry.key, {}});
    for (std::string& one :
         types.takes_one_value(entry.key) ? split_at_commas(argument, entry) : std::vector{argument}) {
      if (std::ranges::count(axis.overrides, one) > 0) entry.refuse(fmt::format("the scan has {} twice", one));
      axis.overrides.push_back(std::move(one));
    }
  }
  for (const Axis& axis : axes_) {
    size_ *= axis.overrides.size();
    if (size_ > most) throw InputError(fmt::format("command line: a scan may have {} combinations at most", most));
  }
}

std::vector<std::string> Combinations::scanned_keys() const {
  std::vector<std::string> keys;
  for (const Axis& axis : axes_) {
    if (axis.overrides.size() > 1) keys.push_back(axis.key);
  }
  return keys;
}

std::vector<std::string> Combinations::overrides(std::size_t index) const {
  std::vector<std::string> chosen;
  std::size_t stride = size_;
  for (const Axis& axis : axes_) {
    stride /= axis.overrides.size();
    chosen.push_back(axis.overrides[index / stride % axis.overrides.size()]);
  }
  return chosen;
}

}  // namespace rondo::launch
