#include <algorithm>
#include <utility>

#include "launch/deck/deck.hpp"
#include "launch/deck/text.hpp"

namespace rondo::deck {

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> table((a.size() + 1) * (b.size() + 1));
  const auto cost = [&](std::size_t i, std::size_t j) -> std::size_t& { return table[i * (b.size() + 1) + j]; };
  for (std::size_t i = 0; i <= a.size(); ++i) cost(i, 0) = i;
  for (std::size_t j = 0; j <= b.size(); ++j) cost(0, j) = j;
  for (std::size_t i = 1; i <= a.size(); ++i) {
    for (std::size_t j = 1; j <= b.size(); ++j) {
      cost(i, j) = std::min({cost(i - 1, j) + 1, cost(i, j - 1) + 1, cost(i - 1, j - 1) + (a[i - 1] != b[j - 1])});
      const bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
      if (swapped) cost(i, j) = std::min(cost(i, j), cost(i - 2, j - 2) + 1);
    }
  }
  return cost(a.size(), b.size());
}

std::string nearest(std::string_view name, std::span<const std::string> candidates) {
  // Filing a key under the wrong section is one mistake, however different the sections' names are.
  constexpr std::size_t wrong_section = 2;
  const auto after_last_dot = [](std::string_view key) { return key.substr(key.rfind('.') + 1); };
  const std::string typed = lower_case(name);
  std::vector<std::pair<std::size_t, std::size_t>> distances;
  for (const std::string& candidate : candidates) {
    const std::string valid = lower_case(candidate);
    const std::size_t whole = edit_distance(typed, valid);
    const std::size_t misfiled = wrong_section + 2 * edit_distance(after_last_dot(typed), after_last_dot(valid));
    distances.emplace_back(std::min(whole, misfiled), whole);
  }
  return candidates.empty() ? "" : candidates[std::ranges::min_element(distances) - distances.begin()];
}

}  // namespace rondo::deck
