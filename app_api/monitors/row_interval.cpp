#include <utility>

#include <rondo/monitors.hpp>

#include "app_api/keys/job_keys.hpp"

namespace rondo::detail {

std::optional<RowInterval::Row> RowInterval::close(const Job& job) {
  const Step step = job.step();
  if (!job.recording() || std::exchange(recorded_step_, step.number) == step.number) return std::nullopt;
  const Row row{step.time - start_, step.number % job[job::job_keys.history_every] == 0};
  if (row.starts_next) start_ = step.time;
  return row;
}

bool RowInterval::store_in(Checkpoint& checkpoint, const std::string& name, const Job& job) {
  if (!checkpoint.holds(name)) {
    start_ = job.step().time;
    return false;
  }
  checkpoint.keep(name, start_);
  return true;
}

}  // namespace rondo::detail
