#pragma once

#include <functional>

#include "comm/hangs/wait_report.hpp"

namespace rondo::comm {

class Engine;

/// Reports a process's long waits to an observer, and answers queries from inside them.
class WaitReporter {
 public:
  explicit WaitReporter(Engine& engine) : engine_(engine) {}

  /// A null observer ends the reports.
  void report_to(WaitObserver* observer) { observer_ = observer; }

  /// Call it during a wait that is overdue. It may poll once more, and tells whether that found anything.
  bool report_or_answer(const std::function<WaitState()>& describe);

  void note_progress() {
    if (has_reported_) [[unlikely]]
      report_resumed();
  }

 private:
  void report_resumed();

  Engine& engine_;
  WaitObserver* observer_ = nullptr;
  std::uint64_t epoch_ = 0;
  bool has_reported_ = false;
};

}  // namespace rondo::comm
