#pragma once

#include <functional>

#include "comm/hangs/wait_report.hpp"

namespace rondo::comm {

class Engine;

/// Tells an observer of a process's long waits, and answers audits from inside them.
class WaitReporter {
 public:
  explicit WaitReporter(Engine& engine) : engine_(engine) {}

  /// Null for none.
  void report_to(WaitObserver* observer) { observer_ = observer; }

  /// For a wait that is overdue. It may poll once more, and tells whether that found anything.
  bool attend(const std::function<WaitState()>& describe);

  void note_progress() {
    if (testified_) [[unlikely]]
      retract();
  }

 private:
  void retract();

  Engine& engine_;
  WaitObserver* observer_ = nullptr;
  std::uint64_t spell_ = 0;
  bool testified_ = false;
};

}  // namespace rondo::comm
