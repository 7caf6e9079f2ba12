#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <span>
#include <string>

#include <rondo/job.hpp>

#include "app_api/job/history.hpp"
#include "app_api/storage/hdf5.hpp"

namespace rondo::job {

/// The tables of a results folder: history.csv, one for each array, and their units. Only rank 0 writes them.
class Records {
 public:
  explicit Records(std::filesystem::path folder) : folder_(std::move(folder)) {}

  /// Throws unless an array can have a file of this name.
  static void check_array_name(std::string_view name);

  void set(std::string_view column, double value, std::string_view unit);
  void set(std::string_view name, std::span<const double> values, std::string_view unit);
  /// A row of the history, and of each array that was set.
  void write_rows(const Step& step);
  void flush_to_disk() const;

  /// A checkpoint holds the tables whole, so that they come back with no row lost or doubled.
  void save(const storage::Node& group) const;
  void restore(const storage::Node& group);

 private:
  History& table(std::string_view name);
  void note_unit(std::string_view name, std::string_view unit);

  std::filesystem::path folder_;
  std::map<std::string, History, std::less<>> tables_;
  std::set<History*> arrays_set_;
  std::map<std::string, std::string, std::less<>> units_{{"time", "s"}};
  bool units_are_written_ = false;
};

}  // namespace rondo::job
