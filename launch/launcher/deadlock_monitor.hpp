#pragma once

#include <set>

#include "comm/hangs/deadlock_detector.hpp"
#include "launch/launcher/agent_table.hpp"

namespace rondo::launch {

/// Connects comm's deadlock detector to the agents and to a timer. A job in which no rank waits long costs it nothing.
class DeadlockMonitor {
 public:
  DeadlockMonitor(asio::io_context& loop, AgentTable& agents, const OnFailure& fail)
      : timer_(loop),
        detector_({.query = [&agents](const comm::WaitQuery& query) { send(agents, query); },
                   .on_deadlock = [fail](const std::string& report) { fail({exit_status::failure, report}); }}) {}

  const comm::WaitGraph& waits() const { return detector_.graph(); }

  void receive(const comm::WaitReport& wait_report) {
    detector_.add_report(wait_report);
    if (!std::exchange(reviewing_, true)) review_soon();
  }
  void receive(const Resumed& message) { detector_.resumed(static_cast<comm::ProcessId>(message.rank)); }
  void receive(const RankEnded& message) { detector_.finished(static_cast<comm::ProcessId>(message.rank)); }

 private:
  static void send(AgentTable& agents, const comm::WaitQuery& query) {
    std::set<int> asked;
    for (const comm::ProcessId suspect : query.suspects) {
      AgentProxy& agent = agents.of_rank(static_cast<int>(suspect));
      if (asked.insert(agent.number).second) agent.send(query);
    }
  }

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
