#pragma once

#include <functional>
#include <future>
#include <mutex>
#include <optional>

#include "comm/api/endpoint.hpp"
#include "comm/connect/connector.hpp"
#include "comm/connect/service_thread.hpp"
#include "launch/rank/membership.hpp"
#include "launch/report/console.hpp"

namespace rondo::launch {

/// A rank's exchanges with its agent. The agent's messages are handled on the service thread, also while the rank
/// computes. A lone program has no agent, and no thread, until it spawns: it prints for itself.
class AgentClient final : comm::WaitObserver {
 public:
  /// `blame` makes the report of what goes wrong on the service thread.
  AgentClient(Membership& membership, std::function<Failure(const std::exception&)> blame);
  ~AgentClient() override { console_.show_progress(""); }

  comm::Connector& connector() { return connector_; }
  /// Call `stop` before the endpoint goes.
  void start(comm::Endpoint& endpoint);
  void stop() { thread_.reset(); }

  void send(const FromRank& message);
  Spawned spawn(const SpawnRequest& request);
  bool may_be_retried() const { return membership_.info.world_info.may_be_retried; }
  RetryAnswer ask(RetryRequest request);

  /// Sends the last message, and returns the status to exit with. A rank that the agent did not start first waits for
  /// the job to end: srun or mpirun would kill the agent of a host whose tasks had left, and a shell would miss a
  /// child's failure.
  int leave(const FromRank& message, int status);

 private:
  void blocked(const comm::WaitReport& wait_report) override;
  void resumed() override { send(Resumed{membership_.info.rank}); }
  std::optional<comm::WaitQuery> take_query() override;

  void start_thread();
  /// Sends the request, and waits until the service thread has received the answer.
  ToRank await_answer(const FromRank& request);
  void read_from_agent();
  void receive(const RankInfo& info);
  void receive(const Listen& order);
  void open_device(const comm::Secret& secret, Listening& message);
  void receive(const comm::PeerDirectory& more) { connector_.add_addresses(more); }
  void receive(const OneOf<Spawned, RetryAnswer> auto& answer) { answer_.set_value(answer); }
  void receive(const comm::WaitQuery& query);
  void receive(const JobExit& job_exit);

  Membership& membership_;
  std::function<Failure(const std::exception&)> blame_;
  Console console_;
  comm::asio::io_context loop_{1};
  comm::Connector connector_;
  std::optional<comm::asio::posix::stream_descriptor> readable_;

  comm::Endpoint* endpoint_ = nullptr;
  std::mutex query_mutex_;
  std::optional<comm::WaitQuery> query_;
  std::promise<ToRank> answer_;
  std::atomic<bool> is_listening_ = false;
  std::atomic<bool> leaving_ = false;
  std::promise<int> job_status_;
  std::optional<comm::ServiceThread> thread_;
};

}  // namespace rondo::launch
