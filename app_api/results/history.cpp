#include "app_api/results/history.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "app_api/files/partial_file.hpp"
#include "launch/deck/text.hpp"

namespace rondo::job {
namespace {

constexpr std::string_view units_file = "units.csv";

}  // namespace

void History::check_array_name(std::string_view name) {
  const auto is_plain = [](char c) { return deck::is_word(c) || c == '.'; };
  if (!name.empty() && name.front() != '.' && !is_reserved(name) && std::ranges::all_of(name, is_plain)) return;
  throw Error(
      fmt::format("cannot record the array '{}': it needs a name other than history, units or phases, made of letters, "
                  "digits, _ and dots",
                  name));
}

HistoryTable& History::table(std::string_view name) {
  const auto found = tables_.find(name);
  return (found != tables_.end() ? found : tables_.try_emplace(std::string(name), std::string(name)).first)->second;
}

void History::note_unit(std::string_view name, std::string_view unit) {
  if (unit.empty() || units_.contains(name)) return;
  units_.emplace(name, unit);
  units_are_written_ = false;
}

void History::set_unit(std::string_view name, std::string_view unit) {
  const auto [known, is_new] = units_.try_emplace(std::string(name));
  if (is_new || known->second != unit) units_are_written_ = false;
  known->second = unit;
}

void History::set_axes(std::string_view name, std::span<const ArrayAxis> axes) {
  if (!is_plain_name(name)) throw Error(fmt::format("cannot set the axes of '{}': no array can have that name", name));
  std::string text = "quantity,unit,first,last,count\n";
  for (const ArrayAxis& axis : axes) {
    text += fmt::format("{},{},{},{},{}\n", as_csv_cell(axis.quantity), as_csv_cell(axis.unit), axis.first, axis.last,
                        axis.count);
  }
  new_axes_[fmt::format("{}/{}.csv", axes_folder, name)] = text;
}

void History::set(std::string_view column, double value, std::string_view unit) {
  table("history").set(column, value);
  note_unit(column, unit);
}

void History::set(std::string_view name, std::span<const double> values, std::string_view unit) {
  table(name).set_numbered(values);
  arrays_set_.insert(&table(name));
  note_unit(name, unit);
}

void History::defer(std::string_view name, std::span<const double> values, std::string_view unit, bool is_array) {
  if (deferred_count_ == deferred_.size()) deferred_.emplace_back();
  Deferred& record = deferred_[deferred_count_++];
  record.name = name;
  record.values.assign(values.begin(), values.end());
  record.unit = unit;
  record.is_array = is_array;
}

void History::set_deferred() {
  for (const Deferred& record : std::span(deferred_).first(std::exchange(deferred_count_, 0))) {
    record.is_array ? set(record.name, record.values, record.unit) : set(record.name, record.values[0], record.unit);
  }
}

bool History::needs_new_files() const {
  return !units_are_written_ || !new_axes_.empty() ||
         std::ranges::any_of(tables_, [](const auto& table) { return table.second.needs_new_file(); });
}

void History::write_rows(const storage::Folder& results, const Step& step, bool is_due) {
  for (const auto& [file, text] : std::exchange(new_axes_, {})) {
    results.make_subfolder(axes_folder);
    storage::write_file(results, file, written_axes_[file] = text);
  }
  if (HistoryTable& history = table("history"); is_due || !history.is_row_blank())
    history.write_row(results, step.number, step.time);
  for (HistoryTable* array : std::exchange(arrays_set_, {})) array->write_row(results, step.number, step.time);
  if (!std::exchange(units_are_written_, true)) storage::write_file(results, units_file, units_table());
}

std::string History::units_table() const {
  std::string text = "column,unit\n";
  for (const auto& [name, unit] : units_) text += fmt::format("{},{}\n", as_csv_cell(name), as_csv_cell(unit));
  return text;
}

void History::repair(const storage::Folder& results) {
  for (auto& [name, history] : tables_) history.repair(results);
  if (units_are_written_) storage::repair_file(results, units_file, units_table());
  if (!written_axes_.empty()) results.make_subfolder(axes_folder);
  for (const auto& [file, text] : written_axes_) storage::repair_file(results, file, text);
}

void History::finish(const storage::Folder& results) {
  for (auto& [name, history] : tables_) history.finish(results);
}

void History::save(const storage::Hdf5Object& tables) const {
  for (const auto& [name, history] : tables_) history.save(tables);
}

void History::extend_logs(const storage::Folder& checkpoints) {
  for (auto& [name, history] : tables_) history.extend_log(checkpoints);
}

}  // namespace rondo::job
