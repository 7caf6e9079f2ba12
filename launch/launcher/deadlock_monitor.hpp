#pragma once

#include "comm/hangs/deadlock_detector.hpp"
#include "launch/launcher/agent_table.hpp"

namespace rondo::launch {

/// Gives the deadlock detector its links and its clock. A job in which no rank waits long costs it nothing.
class DeadlockMonitor {
 public:
  DeadlockMonitor(asio::io_context& loop, AgentTable& nodes, const std::function<void(const Failure&)>& fail)
      : timer_(loop),
        detector_({.query = [&nodes](const comm::WaitQuery& audit) { nodes.send_to_all(audit); },
                   .on_deadlock = [fail](const std::string& report) { fail({exit_status::failure, report}); }}) {}

  const comm::WaitGraph& waits() const { return detector_.graph(); }

  void hear(const comm::WaitReport& testimony) {
    detector_.add_report(testimony);
    if (!std::exchange(reviewing_, true)) review_soon();
  }
  void hear(const Resumed& news) { detector_.resumed(static_cast<comm::ProcessId>(news.rank)); }
  void hear(const RankEnded& news) { detector_.finished(static_cast<comm::ProcessId>(news.rank)); }

 private:
  void review_soon() {
    timer_.start(0.25, [this] {
      detector_.review();
      reviewing_ = !detector_.graph().blocked.empty();
      if (reviewing_) review_soon();
    });
  }

  Timer timer_;
  comm::DeadlockDetector detector_;
  bool reviewing_ = false;
};

}  // namespace rondo::launch
