#include "app_api/diagnostics/measurement_keys.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "app_api/keys/job_keys.hpp"
#include "launch/deck/deck.hpp"

namespace rondo::detail {

std::vector<std::string> items_in_key(const Parameters& parameters, const Key<std::string>& key) {
  std::vector<std::string> items;
  for (const deck::Entry& item : deck::Entry{key.name, parameters[key], "the deck"}.items())
    items.push_back(item.value);
  return items;
}

std::vector<double> numbers_in_key(const Parameters& parameters, const Key<std::string>& key) {
  std::vector<double> numbers;
  for (const std::string& item : items_in_key(parameters, key)) {
    const Profile number = parameters.profile(key, item);
    if (!number.is_constant()) parameters.refuse(key, "these are numbers, so they cannot depend on x, y, z or t");
    numbers.push_back(number({}));
  }
  return numbers;
}

std::vector<MeasuredField> listed_fields(const Parameters& parameters, const Key<std::string>& key,
                                         const PlasmaFields& offered) {
  if (!parameters.has(key)) {
    if (offered.solved().empty()) parameters.refuse(key, "name the fields; " + offered.absence_of("phi, E or B"));
    return {offered.solved().begin(), offered.solved().end()};
  }
  std::vector<MeasuredField> fields;
  std::set<const MeasuredField*> seen;
  for (const std::string& name : items_in_key(parameters, key)) {
    const MeasuredField* const field = offered.find(name);
    if (field == nullptr) parameters.refuse(key, offered.absence_of(name));
    if (seen.insert(field).second) fields.push_back(*field);
  }
  if (fields.empty()) parameters.refuse(key, "name at least one field");
  return fields;
}

std::int64_t steps_between_rows(const Parameters& parameters, const Key<std::int64_t>& key) {
  if (!parameters.has(key)) return 1;
  if (const std::int64_t rows = parameters[job::job_keys.history_every]; parameters[key] % rows != 0)
    parameters.refuse(key, fmt::format("it must be a multiple of output.history_every, which is {}", rows));
  return parameters[key];
}

void require_own_columns(const Parameters& parameters, const AnyKey& key, const std::string& name,
                         std::string_view other_section) {
  if (std::ranges::count(parameters.instances(other_section), name) == 0) return;
  parameters.refuse(key, fmt::format("the columns {0}.* are those of {1}.{0}; give one of the two another name", name,
                                     other_section));
}

}  // namespace rondo::detail
