#include "app_api/restart/allowed_changes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "app_api/keys/job_keys.hpp"
#include "launch/deck/text.hpp"

namespace rondo::job {
namespace {

constexpr std::string_view lost_history = "history";

std::vector<std::string> items_of(const Key<std::string>& key, const Parameters& parameters) {
  std::vector<std::string> names;
  if (!parameters.has(key)) return names;
  for (const deck::Entry& item : deck::Entry{key.name, parameters[key], "the deck"}.items())
    names.push_back(item.value);
  return names;
}

/// Whether the item is the name itself, or a section that holds it.
bool covers(const std::string& item, std::string_view name) {
  return (deck::lower_case(name) + '.').starts_with(deck::lower_case(item) + '.');
}

bool lists(const Key<std::string>& key, std::string_view name, const Parameters& parameters) {
  return std::ranges::any_of(items_of(key, parameters), [&](const std::string& item) { return covers(item, name); });
}

void refuse_unknown_items(const Key<std::string>& key, const Parameters& parameters, std::vector<std::string> names) {
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (const std::size_t dot = names[i].rfind('.'); dot != std::string::npos) names.push_back(names[i].substr(0, dot));
  }
  for (const std::string& item : items_of(key, parameters)) {
    if (std::ranges::any_of(names, [&](const std::string& name) { return covers(item, name); })) continue;
    parameters.refuse(
        key, fmt::format("unknown name {}{}", item, deck::suggestion(item, names, "; the nearest valid one is ")));
  }
}

/// Returns why no restart can make the change.
std::string obstacle_to(const Change& change) {
  const std::string users = fmt::to_string(fmt::join(change.users, ", "));
  if (change.role == KeyRole::fixed) {
    return (users.empty() ? "" : fmt::format("it changes {}, and ", users)) +
           "the checkpoint's state holds only under the earlier value";
  }
  std::string obstacle = fmt::format("it only shapes the initial state{}, so the change would do nothing",
                                     users.empty() ? "" : ", through " + users);
  if (!change.is_file) return obstacle;
  return obstacle + fmt::format("; if the earlier file is lost, add {}={}", job_keys.allow_lost.name, change.key);
}

}  // namespace

void refuse_unknown_allowances(const std::shared_ptr<const detail::KeyValues>& values,
                               const std::shared_ptr<const detail::KeyValues>& earlier) {
  std::vector<std::string> keys{"app", "constants", "launch", "comm"};
  std::vector<std::string> losses{std::string(lost_history)};
  for (const detail::KeyValues* each : {values.get(), earlier.get()}) {
    if (each == nullptr) continue;
    for (const deck::Entry& entry : each->deck().entries()) keys.push_back(entry.key);
    for (const std::string& name : each->names()) {
      keys.push_back(name);
      if (each->file_of(name) != nullptr) losses.push_back(name);
    }
  }
  if (earlier) {
    std::ranges::copy(items_of(job_keys.allow_changes, Parameters(earlier)), std::back_inserter(keys));
    std::ranges::copy(items_of(job_keys.allow_lost, Parameters(earlier)), std::back_inserter(losses));
  }
  refuse_unknown_items(job_keys.allow_changes, Parameters(values), keys);
  refuse_unknown_items(job_keys.allow_lost, Parameters(values), losses);
}

std::vector<Change> allowed_changes(std::vector<Change> changes, const Parameters& parameters,
                                    std::string_view origin) {
  std::erase_if(changes, [&](const Change& change) {
    return change.is_file && change.role == KeyRole::initial_state &&
           lists(job_keys.allow_lost, change.key, parameters);
  });

  std::string lines;
  std::vector<std::string> to_allow = items_of(job_keys.allow_changes, parameters);
  bool can_be_made = true;
  for (const Change& change : changes) {
    const bool takes_effect = change.role == KeyRole::every_step;
    const auto is_listed = [&](const std::string& key) { return lists(job_keys.allow_changes, key, parameters); };
    if (takes_effect && (is_listed(change.key) || (change.implied_by && is_listed(*change.implied_by)))) continue;
    lines += fmt::format("\n  {} was {}, and is now {}", change.key, change.before, change.now);
    if (!takes_effect) lines += ": " + obstacle_to(change);
    can_be_made = can_be_made && takes_effect;
    to_allow.push_back(change.key);
  }
  if (lines.empty()) return changes;
  throw InputError(fmt::format(
      "cannot resume from {} with a changed deck:{}\n  {}", origin, lines,
      can_be_made ? fmt::format("To go on regardless, add {}={}", job_keys.allow_changes.name, fmt::join(to_allow, ","))
                  : "Undo what cannot change, or start a new run without --restart"));
}

bool allows_lost_history(const Parameters& parameters) { return lists(job_keys.allow_lost, lost_history, parameters); }

}  // namespace rondo::job
