#include "app_api/job/history_rows.hpp"

#include <fmt/format.h>

#include <cmath>
#include <utility>

namespace rondo::job {

void RowValues::require_finite(std::string_view name, double value) const {
  if (std::isfinite(value)) return;
  throw Error(fmt::format("{} is {} in step {} on rank {}; if the run has gone unstable, try a smaller time.dt", name,
                          std::isnan(value) ? "NaN" : "infinite", step_, rank_));
}

void RowValues::require_finite(std::string_view name, std::span<const double> values) const {
  for (const double& value : values) {
    if (!std::isfinite(value)) require_finite(fmt::format("{}[{}]", name, &value - values.data()), value);
  }
}

void RowValues::set(std::string_view column, double value, std::string_view unit) const {
  require_finite(column, value);
  history_.set(column, value, unit);
}

void RowValues::set(std::string_view name, std::span<const double> values, std::string_view unit) const {
  require_finite(name, values);
  if (rank_ == 0) history_.set(name, values, unit);
}

void HistoryRows::add(std::int64_t step, Entry entry) {
  if (!held_ && open_.entries.empty()) return entry({files_.history, step, rank_});
  open_.entries.push_back(std::move(entry));
}

void HistoryRows::add_reduced(std::int64_t step, Entry entry) {
  // A fault in the first row must show during the set-up, before earlier results are moved aside or a check ends.
  if (step == 0) return entry({files_.history, step, rank_});
  open_.has_reduced_values = true;
  open_.entries.push_back(std::move(entry));
}

void HistoryRows::close(const Step& step, bool is_due, bool may_lag) {
  held_ = std::exchange(open_, {});
  held_->step = step;
  held_->is_due = is_due;
  if (!held_->has_reduced_values || !may_lag) write_held();
}

void HistoryRows::write_held() {
  if (held_) write(*std::exchange(held_, {}));
}

void HistoryRows::write(const Row& row) {
  for (const Entry& entry : row.entries) entry({files_.history, row.step.number, rank_});
  if (rank_ > 0) return;
  files_.repair_if_due(true);
  files_.history.write_rows(files_.folder(), row.step, row.is_due);
}

}  // namespace rondo::job
