#include "app_api/results/row_backup.hpp"

#include <fcntl.h>

#include <limits>

namespace rondo::job {

void RowBackup::add(const storage::Folder& results, std::string_view row) {
  constexpr std::size_t most_bytes_in_memory = 1 << 20;
  latest_.append(row).push_back('\n');
  if (latest_.size() >= most_bytes_in_memory) move_to_file(results);
}

void RowBackup::move_to_file(const storage::Folder& results) {
  const std::string what = results.describe("keep a copy of", table_file_);
  if (!file_) {
    // Network file systems have no O_TMPFILE.
    const std::string name = results.unused_name('.' + flat_name(table_file_));
    file_ = results.open(name, O_RDWR | O_CREAT | O_EXCL);
    checked(file_.get(), what);
    results.remove(name);
  }
  storage::write_all(file_, latest_, what);
  bytes_in_file_ += std::ssize(latest_);
  latest_.clear();
}

off_t RowBackup::read_from(off_t offset, const TakeRow& take) const {
  if (offset < bytes_in_file_) {
    const std::string what = "read the run's copy of " + table_file_;
    offset = read_rows(file_, offset, std::numeric_limits<std::int64_t>::max(), what, take);
    if (offset != bytes_in_file_) throw Error("cannot " + what + ": the file system has lost a part of it");
  }
  for_each_line(std::string_view(latest_).substr(offset - bytes_in_file_), take);
  return bytes_in_file_ + std::ssize(latest_);
}

}  // namespace rondo::job
