#include "app_api/job/records.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "app_api/job/reports.hpp"
#include "app_api/storage/draft.hpp"
#include "launch/deck/text.hpp"

namespace rondo::job {

void Records::check_array_name(std::string_view name) {
  const bool is_taken = name == "history" || name == "units" || name == "phases";
  const auto is_plain = [](char c) { return deck::is_word(c) || c == '.'; };
  if (!name.empty() && name.front() != '.' && !is_taken && std::ranges::all_of(name, is_plain)) return;
  throw Error(
      fmt::format("cannot record the array '{}': it needs a name other than history, units or phases, made of letters, "
                  "digits, _ and dots",
                  name));
}

History& Records::table(std::string_view name) {
  const auto found = tables_.find(name);
  return (found != tables_.end() ? found
                                 : tables_.try_emplace(std::string(name), folder_ / fmt::format("{}.csv", name)).first)
      ->second;
}

void Records::note_unit(std::string_view name, std::string_view unit) {
  if (unit.empty() || units_.contains(name)) return;
  units_.emplace(name, unit);
  units_are_written_ = false;
}

void Records::set(std::string_view column, double value, std::string_view unit) {
  table("history").set(column, value);
  note_unit(column, unit);
}

void Records::set(std::string_view name, std::span<const double> values, std::string_view unit) {
  table(name).set_numbered(values);
  arrays_set_.insert(&table(name));
  note_unit(name, unit);
}

void Records::write_rows(const Step& step) {
  table("history").write_row(step.number, step.time);
  for (History* array : std::exchange(arrays_set_, {})) array->write_row(step.number, step.time);
  if (std::exchange(units_are_written_, true)) return;
  std::string text = "column,unit\n";
  for (const auto& [name, unit] : units_) text += fmt::format("{},{}\n", name, as_csv_cell(unit));
  storage::write_file(folder_ / "units.csv", text);
}

void Records::flush_to_disk() const {
  for (const auto& [name, history] : tables_) {
    if (history.has_rows()) storage::flush_to_disk(history.file(), history.file());
  }
}

void Records::save(const storage::Node& group) const {
  for (const auto& [name, history] : tables_) {
    if (history.has_rows()) group.add<char>(name, storage::read_file(history.file()));
  }
}

void Records::restore(const storage::Node& group) {
  for (const std::string& name : group.names()) {
    const std::vector<char> text = group[name].read<char>();
    table(name).restore({text.begin(), text.end()});
  }
}

}  // namespace rondo::job
