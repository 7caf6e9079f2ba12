#include "app_api/results/saved_table.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

namespace rondo::job {

void SavedTable::save(const storage::Hdf5Object& tables, const std::string& name, const std::string& header,
                      const RowChecksum& earlier_rows, const std::string& latest_rows) {
  const storage::Hdf5Object dataset = tables.add<char>(flat_name(name), header + '\n' + latest_rows);
  dataset.set("earlier_rows", earlier_rows.rows());
  dataset.set("crc32", earlier_rows.value());
}

bool SavedTable::ends_with_step(const storage::Hdf5Object& tables, const std::string& name, std::int64_t step) {
  if (std::ranges::count(tables.names(), name) == 0) return false;
  const std::vector<char> bytes = tables[name].read<char>();
  return std::string_view(bytes.data(), bytes.size()).rfind(fmt::format("\n{},", step)) != std::string_view::npos;
}

SavedTable::SavedTable(const storage::Hdf5Object& tables, std::string name, const storage::Folder& results,
                       const storage::Folder& checkpoints)
    : name_(name_from_flat(std::move(name))) {
  const storage::Hdf5Object dataset = tables[flat_name(name_)];
  const std::vector<char> bytes = dataset.read<char>();
  const std::string_view text(bytes.data(), bytes.size());
  header_ = text.substr(0, text.find('\n'));
  latest_rows_ = text.substr(header_.size() + 1);
  // In format 1, the checkpoint holds every row.
  if (!dataset.has_attribute("earlier_rows")) return;

  earlier_rows_ = dataset.attribute<std::int64_t>("earlier_rows").at(0);
  const std::uint32_t checksum = dataset.attribute<std::uint32_t>("crc32").at(0);
  look_for_earlier_rows(checkpoints, row_log_of(name_), 0, checksum);
  if (has_lost_rows()) look_for_earlier_rows(results, name_ + ".csv", 1, checksum);
}

void SavedTable::look_for_earlier_rows(const storage::Folder& folder, const std::string& file_name, int header_lines,
                                       std::uint32_t checksum) {
  what_ = folder.describe("read", file_name);
  Descriptor file = folder.open(file_name, O_RDONLY);
  if (!file) return;
  first_row_ = read_rows(file, 0, header_lines, what_, [](std::string_view /*header*/) {});
  RowChecksum found;
  read_rows(file, first_row_, earlier_rows_, what_, [&](std::string_view row) { found.add(row); });
  if (found.rows() == earlier_rows_ && found.value() == checksum) earlier_file_ = std::move(file);
}

void SavedTable::drop_row_of(std::int64_t step) {
  if (name_.find('/') != std::string::npos) return;
  const std::size_t start = ('\n' + latest_rows_).rfind(fmt::format("\n{},", step));
  if (start != std::string::npos) latest_rows_.resize(start);
}

void SavedTable::for_each_row(const TakeRow& take) const {
  if (earlier_file_) read_rows(earlier_file_, first_row_, earlier_rows_, what_, take);
  for_each_line(latest_rows_, take);
}

}  // namespace rondo::job
