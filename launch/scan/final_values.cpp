#include "launch/scan/final_values.hpp"

#include <boost/algorithm/string/split.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdio>
#include <fstream>

#include "launch/deck/text.hpp"
#include "topology/base/descriptor.hpp"

namespace rondo::launch {
namespace {

std::vector<std::string> cells_of(const std::string& line) {
  std::vector<std::string> cells;
  return boost::split(cells, line, [](char c) { return c == ','; });
}

std::string csv_line(std::vector<std::string> cells) {
  for (std::string& cell : cells) {
    if (cell.find_first_of(",\"\r\n") == std::string::npos) continue;
    deck::replace_all(cell, "\"", "\"\"");
    cell = fmt::format("\"{}\"", cell);
  }
  return fmt::format("{}\n", fmt::join(cells, ","));
}

}  // namespace

void FinalValues::add_run(std::vector<std::string> key_values, std::filesystem::path results) {
  rows_.push_back({std::move(key_values), std::move(results)});
}

bool FinalValues::set_finished(std::size_t row) {
  rows_[row].status = "finished";
  std::ifstream history(rows_[row].results / "history.csv");
  std::string header;
  std::string last;
  if (!std::getline(history, header)) return false;
  for (std::string line; std::getline(history, line);) last = line;
  if (last.empty()) return true;

  const std::vector<std::string> names = cells_of(header);
  const std::vector<std::string> cells = cells_of(last);
  if (cells.size() != names.size()) return false;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (std::ranges::count(columns_, names[i]) == 0) columns_.push_back(names[i]);
    rows_[row].values[names[i]] = cells[i];
  }
  return true;
}

void FinalValues::write(const std::filesystem::path& file) const {
  const std::filesystem::path draft = fmt::format("{}.{}.part", file.string(), getpid());
  std::ofstream stream(draft);
  std::vector<std::string> cells = keys_;
  cells.insert(cells.end(), columns_.begin(), columns_.end());
  cells.insert(cells.end(), {"status", "results"});
  stream << csv_line(cells);
  for (const Row& row : rows_) {
    cells = row.key_values;
    for (const std::string& column : columns_) cells.push_back(row.values.contains(column) ? row.values.at(column) : "nan");
    cells.insert(cells.end(), {row.status, row.results.string()});
    stream << csv_line(cells);
  }
  stream.close();
  if (stream && std::rename(draft.c_str(), file.c_str()) == 0) return;
  const int error = errno;
  std::remove(draft.c_str());
  errno = error;
  throw_errno("write " + file.string());
}

}  // namespace rondo::launch
