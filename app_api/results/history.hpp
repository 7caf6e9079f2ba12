#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include <rondo/job.hpp>

#include "app_api/results/history_table.hpp"

namespace rondo::job {

inline constexpr std::string_view axes_folder = "axes";

/// The tables of a results folder: history.csv, one for each array and `ResultTable`, and their units and axes. Only
/// rank 0 writes them.
class History {
 public:
  /// Whether NAME.csv is one of the files that every run has.
  static bool is_reserved(std::string_view name) { return name == "history" || name == "units" || name == "phases"; }
  /// Throws unless an array can have a file of this name.
  static void check_array_name(std::string_view name);

  void set(std::string_view column, double value, std::string_view unit);
  void set(std::string_view name, std::span<const double> values, std::string_view unit);
  /// Holds a value or an array of a step that is not due a row, in case the program leaves its loop there.
  void defer(std::string_view name, std::span<const double> values, std::string_view unit, bool is_array);
  void set_deferred();
  void drop_deferred() { deferred_count_ = 0; }

  void set_unit(std::string_view name, std::string_view unit);
  void set_axes(std::string_view name, std::span<const ArrayAxis> axes);
  /// Returns the text of each file of axes that is yet to be written, by the file's name.
  const std::map<std::string, std::string>& new_axes() const { return new_axes_; }

  /// Makes the table if there is none of this name.
  HistoryTable& table(std::string_view name);

  /// Whether `write_rows` would make or replace a file.
  bool needs_new_files() const;
  /// Writes a row of the history, and of each array that was set. The history gets one without a value only if it
  /// `is_due`.
  void write_rows(const storage::Folder& results, const Step& step, bool is_due);
  void restore(const storage::Folder& results, const SavedTable& saved) { table(saved.name()).restore(results, saved); }

  // Each of these makes the call of that name on every `HistoryTable`.
  void repair(const storage::Folder& results);
  void finish(const storage::Folder& results);
  void save(const storage::Hdf5Object& tables) const;
  void extend_logs(const storage::Folder& checkpoints);

 private:
  struct Deferred {
    std::string name;
    std::vector<double> values;
    std::string unit;
    bool is_array = false;
  };

  void note_unit(std::string_view name, std::string_view unit);
  std::string units_table() const;

  std::map<std::string, HistoryTable, std::less<>> tables_;
  std::set<HistoryTable*> arrays_set_;
  std::map<std::string, std::string, std::less<>> units_{{"time", "s"}};
  bool units_are_written_ = false;
  /// The text of each file of axes goes by the file's name, and moves to the second map once it is written.
  std::map<std::string, std::string> new_axes_;
  std::map<std::string, std::string> written_axes_;
  /// Only the first `deferred_count_` are in use. The others keep their memory, so that the next step allocates none.
  std::vector<Deferred> deferred_;
  std::size_t deferred_count_ = 0;
};

}  // namespace rondo::job
