#include "launch/scan/final_values.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>

#include "launch/deck/text.hpp"
#include "launch/scan/final_row.hpp"
#include "topology/base/descriptor.hpp"

namespace rondo::launch {
namespace {

bool looks_like_formula(const std::string& cell) {
  char* end = nullptr;
  std::strtod(cell.c_str(), &end);
  return *end != '\0' && cell.find_first_of("=+-@") == 0;
}

std::string csv_line(std::vector<std::string> cells) {
  for (std::string& cell : cells) {
    // A spreadsheet would evaluate it otherwise.
    if (looks_like_formula(cell)) cell.insert(cell.begin(), '\'');
    if (cell.find_first_of(",\"\r\n") == std::string::npos) continue;
    deck::replace_all(cell, "\"", "\"\"");
    cell = fmt::format("\"{}\"", cell);
  }
  return fmt::format("{}\n", fmt::join(cells, ","));
}

const char* status_of(const ScanRun& run) {
  if (run.is_pending()) return "unfinished";
  return run.state == ScanRun::State::finished ? "finished" : "failed";
}

}  // namespace

bool FinalValues::read(const ScanRun& run) {
  const std::optional<FinalRow> row = read_final_row(run.results / "history.csv");
  if (!row) return false;
  for (const auto& [name, value] : *row) {
    if (std::ranges::count(columns_, name) == 0) columns_.push_back(name);
    values_[&run - runs_.data()][name] = value;
  }
  return true;
}

void FinalValues::write(const std::filesystem::path& file) const {
  const std::filesystem::path partial = fmt::format("{}.{}.part", file.string(), getpid());
  std::ofstream stream(partial);
  std::vector<std::string> cells = keys_;
  cells.insert(cells.end(), columns_.begin(), columns_.end());
  cells.insert(cells.end(), {"status", "results"});
  stream << csv_line(cells);
  for (std::size_t row = 0; row < runs_.size(); ++row) {
    cells = runs_[row].key_values;
    for (const std::string& column : columns_)
      cells.push_back(values_[row].contains(column) ? values_[row].at(column) : "nan");
    cells.insert(cells.end(), {status_of(runs_[row]), runs_[row].results.string()});
    stream << csv_line(cells);
  }
  stream.close();
  if (stream && std::rename(partial.c_str(), file.c_str()) == 0) return;
  const int error = errno;
  std::remove(partial.c_str());
  errno = error;
  throw_errno("write " + file.string());
}

}  // namespace rondo::launch
