#include "app_api/tables/rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "launch/deck/text.hpp"

namespace rondo::table {
namespace {

/// Whether the cell is empty, or part of a line that is drawn across the table.
bool is_empty_or_rule(std::string_view cell) {
  return cell.empty() || (cell.size() > 1 && cell.find_first_not_of("-=+: ") == std::string_view::npos);
}

bool has_digit_first(std::string_view cell) { return !cell.empty() && deck::is_digit(cell.front()); }

}  // namespace

Rows::Rows(const std::filesystem::path& file, const Header& header) : header_(header), lines_(file) {
  for (std::int64_t line = 0; line < header.last_line; ++line) lines_.advance();
}

bool Rows::advance() {
  while (lines_.advance()) {
    if (is_header_again() || is_comment(lines_.text())) continue;
    while (!split(lines_.text(), header_.separator, cells_)) {
      if (!lines_.extend()) lines_.refuse("a quote is not closed");
    }
    if (std::ranges::all_of(cells_, is_empty_or_rule)) continue;
    check_length();
    refuse_summary();
    has_begun_ = true;
    return true;
  }
  return false;
}

/// Tables that were joined end to end repeat their headers, which must then agree, also if they are comments.
bool Rows::is_header_again() const {
  // Parsing every row as a header would be slow.
  const std::string& line = lines_.text();
  const bool may_name_weight = line.find('w') != std::string::npos || line.find('W') != std::string::npos;
  if (!has_begun_ || !may_name_weight || std::ranges::count_if(line, deck::is_digit) > std::ssize(header_.columns))
    return false;
  const std::optional<Header> other = Header::parse(lines_.text());
  if (!other || other->find(weight_quantity) == nullptr || other->columns.size() != header_.columns.size())
    return false;
  if (std::ranges::equal(other->columns, header_.columns, {}, &Column::heading, &Column::heading)) return true;
  lines_.refuse(fmt::format("this header differs from that on line {}; give all rows the same columns", header_.line));
}

void Rows::check_length() const {
  const std::vector<Column>& columns = header_.columns;
  // Between blanks an empty cell leaves no trace, and those after it would move into other columns.
  if (header_.separator == blanks && cells_.size() < columns.size()) {
    lines_.refuse(
        fmt::format("the row has {} cells, and the header {}; fill every cell, and quote a heading with blanks",
                    cells_.size(), columns.size()));
  }
  if (cells_.size() <= columns.size()) return;
  const bool ends_in_words =
      !columns.back().quantity && std::ranges::none_of(cells_[columns.size() - 1], deck::is_digit);
  if (header_.separator == blanks && ends_in_words) return;
  for (const std::string_view surplus : std::span(cells_).subspan(columns.size())) {
    if (!surplus.empty()) lines_.refuse(fmt::format("'{}' stands past the last column", surplus));
  }
  if (header_.separator != ',') return;
  // A comma inside a number pushes an empty cell past the end, and the digits after it into an extra column.
  for (std::size_t i = 1; i < columns.size(); ++i) {
    if (!columns[i - 1].quantity || columns[i].quantity || cells_[i].size() != 3 || !has_digit_first(cells_[i]) ||
        cells_[i - 1].size() > 3)
      continue;
    lines_.refuse(
        fmt::format("the row has more cells than the header, so '{},{}' may be two cells or one number; write numbers "
                    "without commas, and end rows as the header ends",
                    cells_[i - 1], cells_[i]));
  }
}

/// The sums below a spreadsheet's columns would pass for one more particle.
void Rows::refuse_summary() const {
  for (std::size_t i = 0; i < header_.columns.size(); ++i) {
    if (header_.columns[i].quantity || has_digit_first(cell(i))) continue;
    const std::string label = deck::lower_case(cell(i).substr(0, cell(i).find(':')));
    if (std::ranges::count(std::array{"total", "totals", "grand total", "subtotal", "sum", "mean", "average"}, label) ==
        0)
      continue;
    lines_.refuse(
        fmt::format("the row '{}' may be a particle or sum up the others; remove it, or change its label", cell(i)));
  }
}

}  // namespace rondo::table
