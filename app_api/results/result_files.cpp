#include "app_api/results/result_files.hpp"

namespace rondo::job {

void ResultFiles::repair() {
  results.repair();
  history.repair(folder());
  for (auto& [name, steps] : series) steps.notice_loss(folder());
  checkpoints.notice_loss(folder());
  last_repair_ = std::chrono::steady_clock::now();
}

void ResultFiles::repair_if_due(bool will_write_rows) {
  const bool is_stale = std::chrono::steady_clock::now() - last_repair_ > std::chrono::seconds(1);
  if (is_stale || (will_write_rows && history.needs_new_files())) repair();
}

}  // namespace rondo::job
