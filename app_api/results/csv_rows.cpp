#include "app_api/results/csv_rows.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "launch/deck/text.hpp"

namespace rondo::job {
namespace {

constexpr std::string_view unrecorded_cell = ",nan";

}  // namespace

std::string_view without_unrecorded_cells(std::string_view row) {
  while (row.ends_with(unrecorded_cell)) row.remove_suffix(unrecorded_cell.size());
  return row;
}

std::string as_line(std::string_view row, std::size_t cells) {
  std::string line(row);
  for (std::size_t count = 1 + std::ranges::count(row, ','); count < cells; ++count) line += unrecorded_cell;
  return line += '\n';
}

void RowChecksum::add(std::string_view row) {
  row = without_unrecorded_cells(row);
  crc_.process_bytes(row.data(), row.size());
  crc_.process_byte('\n');
  ++rows_;
}

void for_each_line(std::string_view text, const TakeRow& take) {
  for (std::size_t end = 0; (end = text.find('\n')) != std::string_view::npos; text.remove_prefix(end + 1)) {
    take(text.substr(0, end));
  }
}

off_t read_rows(const Descriptor& file, off_t offset, std::int64_t count, std::string_view what, const TakeRow& take) {
  for (std::string text; count > 0;) {
    const std::string block = storage::read_block(file, offset + std::ssize(text), what);
    if (block.empty()) break;
    text += block;
    std::size_t start = 0;
    for (std::size_t end = 0; count > 0 && (end = text.find('\n', start)) != std::string::npos; --count) {
      take(std::string_view(text).substr(start, end - start));
      start = end + 1;
    }
    text.erase(0, start);
    offset += static_cast<off_t>(start);
  }
  return offset;
}

void LineWriter::add(std::string_view line) {
  constexpr std::size_t most_bytes = 1 << 20;
  lines_ += line;
  if (lines_.size() >= most_bytes) flush();
}

void LineWriter::flush() {
  storage::write_all(file_, lines_, what_);
  lines_.clear();
}

bool is_plain_name(std::string_view name) {
  const auto is_plain = [](char c) {
    return deck::is_word(c) || !deck::is_ascii(c) || c == '.' || c == '+' || c == '-';
  };
  return !name.empty() && name.front() != '.' && std::ranges::all_of(name, is_plain);
}

std::string flat_name(std::string name) {
  std::ranges::replace(name, '/', '%');
  return name;
}

std::string name_from_flat(std::string name) {
  std::ranges::replace(name, '%', '/');
  return name;
}

std::string row_log_of(std::string_view name) { return fmt::format(".{}.rows", flat_name(std::string(name))); }

std::string as_csv_cell(std::string_view text) {
  std::string cell(text);
  if (cell.find_first_of(",\"\r\n") == std::string::npos) return cell;
  deck::replace_all(cell, "\"", "\"\"");
  return '"' + cell + '"';
}

}  // namespace rondo::job
