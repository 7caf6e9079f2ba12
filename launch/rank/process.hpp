#pragma once

#include <chrono>
#include <functional>

#include <rondo/runtime.hpp>

#include "comm/api/endpoint.hpp"
#include "launch/rank/agent_client.hpp"
#include "launch/rank/crash_handler.hpp"
#include "topology/machine/machine.hpp"

namespace rondo {

/// All that makes this process a rank, from joining the job to leaving it. There is one at a time.
class Runtime::Process {
 public:
  /// Joins the job without waiting for any other rank.
  Process();
  ~Process();

  /// Null while this process is not a rank.
  static Process* current();
  Runtime& runtime() { return runtime_; }
  launch::AgentClient& agent() { return agent_; }
  const launch::WorldInfo& world_info() const { return membership_.info.world_info; }
  int part() const { return membership_.info.part; }

  /// Makes the connections that the job wants before the program communicates.
  void preconnect();
  /// Makes them only once the program needs all pairs, unless the user has asked for them at the start.
  void preconnect_on_demand();
  /// Has `action` done as `finish` begins, while the rank can still communicate.
  void before_finishing(std::function<void(Caller)> action) { before_finishing_ = std::move(action); }
  /// Waits for the world's other ranks. This call and the next two return the status to exit with.
  int finish(Caller caller);
  /// Ends the job, and blames this rank.
  int fail(std::string_view reason);
  /// The same for the exception that is being handled.
  int fail_with_current_exception();

 private:
  friend Runtime;

  launch::FailedRank as_failed() const { return {membership_.info.rank, host_, getpid(), *status_}; }

  void start_trace();
  void run_ring(const Communicator& ranks);
  void report_unfinished(std::string_view what, std::span<const std::string> items);
  int leave_after(const launch::Failure& failure);
  std::function<void()> crash_report();
  std::optional<Intercommunicator> find_parents() const;

  std::string host_ = topology::host_name();
  launch::Membership membership_ = launch::join_job();
  comm::Mapping<launch::SharedRankStatus> status_ =
      membership_.node->map<launch::SharedRankStatus>(membership_.info.status);
  comm::Mapping<launch::CrashLatch> crash_latch_ =
      membership_.node->map<launch::CrashLatch>(membership_.info.crash_latch);
  launch::CrashHandler crash_handler_{*status_, *crash_latch_, crash_report()};
  launch::AgentClient agent_{membership_, [this](const std::exception& error) {
                               return as_failed().blame(launch::exit_status::failure, "failed", error.what());
                             }};
  comm::Endpoint endpoint_{
      membership_.node,   agent_.connector(),     static_cast<comm::ProcessId>(membership_.info.rank),
      world_info().group, world_info().processes, world_info().settings,
      world_info().hosts};
  std::optional<Intercommunicator> parents_ = find_parents();
  std::chrono::steady_clock::time_point next_progress_;
  std::function<void(Caller)> before_finishing_;
  Runtime runtime_{*this};
};

}  // namespace rondo
