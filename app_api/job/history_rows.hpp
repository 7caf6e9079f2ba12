#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "app_api/results/result_files.hpp"

namespace rondo::job {

/// Sets the values of one step's row. Each must be finite.
class RowValues {
 public:
  RowValues(History& history, std::int64_t step, int rank) : history_(history), step_(step), rank_(rank) {}

  void require_finite(std::string_view name, double value) const;
  void require_finite(std::string_view name, std::span<const double> values) const;

  void set(std::string_view column, double value, std::string_view unit = {}) const;
  void set(std::string_view name, std::span<const double> values, std::string_view unit = {}) const;

 private:
  History& history_;
  std::int64_t step_;
  int rank_;
};

/// Writes the rows of the history in order. A row may have values that are still on their way in the step's reduction.
/// It is then held until the next step ends, and what that step records waits behind it.
class HistoryRows {
 public:
  using Entry = std::function<void(const RowValues&)>;

  HistoryRows(ResultFiles& files, int rank) : files_(files), rank_(rank) {}

  /// Adds values that the rank has to the row of the open step.
  void add(std::int64_t step, Entry entry);
  /// Adds values that come from the step's reduction. Those of step 0 are waited for. Collective.
  void add_reduced(std::int64_t step, Entry entry);

  /// Closes the row of the open step, while none is held. It is written now, unless it has reduced values and
  /// `may_lag`. Collective.
  void close(const Step& step, bool is_due, bool may_lag);
  /// Writes the row that is held, if there is one. Collective.
  void write_held();

 private:
  struct Row {
    Step step{};
    bool is_due = false;
    bool has_reduced_values = false;
    std::vector<Entry> entries{};
  };

  void write(const Row& row);

  ResultFiles& files_;
  int rank_;
  Row open_;
  std::optional<Row> held_;
};

}  // namespace rondo::job
