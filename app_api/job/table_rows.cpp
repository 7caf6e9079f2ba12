#include "app_api/job/table_rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <tuple>

namespace rondo::job {
namespace {

/// Returns the elements of all ranks on rank 0, and none on the others.
template <class T>
std::vector<T> gather_on_root(const Communicator& world, const std::vector<T>& own) {
  const std::vector<Block> blocks = adjacent_blocks(world.allgather(own.size()));
  const std::size_t count = blocks.back().offset + blocks.back().count;
  std::vector<T> all(world.rank() == 0 ? count : 0);
  if (count > 0) world.gatherv(own, all, blocks);
  return all;
}

}  // namespace

int TableRows::add_table(const std::string& name, std::vector<std::string> columns) {
  const std::size_t slash = name.find('/');
  const std::string folder = name.substr(0, slash);
  const bool is_taken = folder == "snapshots" || folder == "checkpoints" || folder == axes_folder ||
                        std::ranges::count(tables_, name, &Table::name) > 0;
  if (slash == std::string::npos || is_taken || !is_plain_name(folder) || !is_plain_name(name.substr(slash + 1))) {
    throw Error(
        fmt::format("cannot make the table '{}': it needs a name of its own of the form FOLDER/NAME, made of letters, "
                    "digits, _, +, - and dots",
                    name));
  }
  HistoryTable unwritten(name);
  unwritten.set_columns(columns);
  tables_.push_back({name, std::move(columns)});
  return static_cast<int>(tables_.size()) - 1;
}

void TableRows::add_row(int table, std::int64_t step, double time, std::uint64_t order,
                        std::span<const ResultTable::Cell> cells) {
  const auto& columns = tables_[table].columns;
  const auto refuse = [&](std::string_view reason) {
    throw Error(fmt::format("cannot add a row to {}.csv in step {} on rank {}: {}", tables_[table].name, step,
                            world_.rank(), reason));
  };
  if (cells.size() != columns.size()) refuse(fmt::format("it has {} cells, and not {}", cells.size(), columns.size()));
  if (!std::isfinite(time)) refuse("its time is not finite");

  std::string line = fmt::format("{},{}", step, time);
  for (std::size_t i = 0; i < cells.size(); ++i) {
    line += ',';
    if (const auto* number = std::get_if<double>(&cells[i])) {
      if (!std::isfinite(*number)) refuse(columns[i] + " is not finite");
      fmt::format_to(std::back_inserter(line), "{}", *number);
    } else if (const auto* text = std::get_if<std::string_view>(&cells[i])) {
      if (text->find_first_of("\r\n") != std::string_view::npos) refuse(columns[i] + " holds a line end");
      line += as_csv_cell(*text);
    } else {
      line += std::to_string(std::get<std::uint64_t>(cells[i]));
    }
  }
  line += '\n';
  rows_.push_back({table, step, order, time, line.size()});
  text_.insert(text_.end(), line.begin(), line.end());
}

void TableRows::discard() {
  rows_.clear();
  text_.clear();
}

void TableRows::write() {
  if (tables_.empty()) return;
  const std::vector<Row> rows = gather_on_root(world_, rows_);
  const std::vector<char> text = gather_on_root(world_, text_);
  discard();
  if (world_.rank() == 0) write_sorted(rows, {text.data(), text.size()});
}

void TableRows::write_sorted(std::span<const Row> rows, std::string_view text) {
  std::vector<std::tuple<std::int64_t, std::uint64_t, double, std::string_view, std::int64_t>> sorted;
  sorted.reserve(rows.size());
  for (const Row& row : rows) {
    sorted.emplace_back(row.step, row.order, row.time, text.substr(0, row.bytes), row.table);
    text.remove_prefix(row.bytes);
  }
  std::sort(sorted.begin(), sorted.end());
  std::vector<std::string> lines(tables_.size());
  for (const auto& [step, order, time, line, table] : sorted) lines[table] += line;

  for (const Table& table : tables_) files_.history.table(table.name).set_columns(table.columns);
  files_.repair_if_due(true);
  for (std::size_t i = 0; i < tables_.size(); ++i)
    files_.history.table(tables_[i].name).write_lines(files_.folder(), lines[i], "cannot write rows");
}

}  // namespace rondo::job
