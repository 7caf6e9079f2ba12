#include "app_api/job/history.hpp"

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <limits>

#include <rondo/error.hpp>

#include "app_api/storage/draft.hpp"

namespace rondo::job {
namespace {

constexpr double not_recorded = std::numeric_limits<double>::quiet_NaN();

}  // namespace

void History::set(std::string_view column, double value) {
  const std::size_t index = std::ranges::find(columns_, column) - columns_.begin();
  if (index == columns_.size()) {
    const bool needs_quoting = column.find_first_of(",\"\r\n") != std::string_view::npos;
    if (column.empty() || needs_quoting || column == "step" || column == "time") {
      throw Error(fmt::format(
          "cannot record '{}': a column needs a name other than step or time, with no comma, quote or line end",
          column));
    }
    columns_.emplace_back(column);
    row_.emplace_back();
  }
  row_[index] = value;
}

void History::set_numbered(std::span<const double> values) {
  while (columns_.size() < values.size()) columns_.push_back(std::to_string(columns_.size()));
  row_.assign(values.begin(), values.end());
  row_.resize(columns_.size(), not_recorded);
}

void History::write_row(std::int64_t step, double time) {
  if (!stream_.is_open() || columns_written_ < columns_.size()) rewrite_with_new_columns();

  // fmt prints the shortest text that reads back as the same double.
  std::string line = fmt::format("{},{}", step, time);
  for (const double value : row_) fmt::format_to(std::back_inserter(line), ",{}", value);
  line += '\n';
  if (!(stream_ << line << std::flush)) {
    const std::string reason = std::strerror(errno);
    stream_.close();
    // A row that is cut short would read as a wrong number.
    std::error_code ignored;
    std::filesystem::resize_file(file_, bytes_written_, ignored);
    throw Error(fmt::format("cannot write step {} to {}: {}", step, file_.string(), reason));
  }
  bytes_written_ += line.size();
  std::ranges::fill(row_, not_recorded);
}

void History::rewrite_with_new_columns() {
  std::string text = "step,time";
  for (const std::string& column : columns_) text += ',' + column;
  text += '\n';

  if (stream_.is_open()) {
    const std::vector<double> padding(columns_.size() - columns_written_, not_recorded);
    std::ifstream earlier(file_);
    earlier.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
    for (std::string row; std::getline(earlier, row);) text += fmt::format("{},{}\n", row, fmt::join(padding, ","));
    if (!earlier.eof()) throw Error(fmt::format("cannot read {}: {}", file_.string(), std::strerror(errno)));
  }

  start_file(text);
}

void History::restore(const std::string& text) {
  boost::split(columns_, text.substr(0, text.find('\n')), boost::is_any_of(","));
  columns_.erase(columns_.begin(), columns_.begin() + 2);
  row_.assign(columns_.size(), not_recorded);
  start_file(text);
}

void History::start_file(const std::string& text) {
  storage::write_file(file_, text);
  stream_ = std::ofstream(file_, std::ios::app);
  bytes_written_ = text.size();
  columns_written_ = columns_.size();
}

}  // namespace rondo::job
