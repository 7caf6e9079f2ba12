#pragma once

#include <string>
#include <vector>

#include <rondo/communicator.hpp>
#include <rondo/result_table.hpp>

#include "app_api/results/result_files.hpp"

namespace rondo::job {

/// Holds the rows that a rank has added to each `ResultTable`, until rank 0 writes those of all ranks.
class TableRows {
 public:
  /// Collecting the rows makes the ranks wait for each other, so most steps go without.
  static constexpr int steps_between_writes = 16;

  TableRows(const Communicator& world, ResultFiles& files) : world_(world), files_(files) {}

  /// Returns the new table's number.
  int add_table(const std::string& name, std::vector<std::string> columns);
  void add_row(int table, std::int64_t step, double time, std::uint64_t order,
               std::span<const ResultTable::Cell> cells);

  /// Collective, unless there are no tables.
  void write();
  void discard();

 private:
  struct Table {
    std::string name;
    std::vector<std::string> columns;
  };
  /// A row's text follows that of the row before it in `text_`.
  struct Row {
    std::int64_t table;
    std::int64_t step;
    std::uint64_t order;
    double time;
    std::size_t bytes;
  };

  void write_sorted(std::span<const Row> rows, std::string_view text);

  const Communicator& world_;
  ResultFiles& files_;
  std::vector<Table> tables_;
  std::vector<Row> rows_;
  std::vector<char> text_;
};

}  // namespace rondo::job
