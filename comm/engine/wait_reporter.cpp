#include "comm/engine/wait_reporter.hpp"

#include "comm/engine/engine.hpp"

namespace rondo::comm {

bool WaitReporter::report_or_answer(const std::function<WaitState()>& describe) {
  if (observer_ == nullptr) return false;
  const std::optional<WaitQuery> query = observer_->take_query();
  if (has_reported_ && !query) return false;
  // The poll must follow the query, and a frame that is still being written may hide others behind it.
  if (engine_.progress(Polling::thorough)) return true;
  if (!engine_.router().shm().is_empty()) return false;

  WaitReport report{engine_.self(), epoch_, describe()};
  engine_.add_background_conditions(report.wait_state);
  if (query) {
    report.query = query->number;
    report.balance = engine_.messenger().balance_with(query->suspects);
  }
  has_reported_ = true;
  observer_->blocked(report);
  return false;
}

void WaitReporter::report_resumed() {
  has_reported_ = false;
  ++epoch_;
  observer_->resumed();
}

}  // namespace rondo::comm
