#pragma once

#include <chrono>
#include <map>
#include <set>

#include "comm/hangs/wait_graph.hpp"
#include "launch/launcher/agent_table.hpp"
#include "launch/status/status_server.hpp"

namespace rondo::launch {

/// Surveys the nodes of a job, and joins what they see to what the launcher knows of who waits for whom.
class StatusCollector {
 public:
  StatusCollector(asio::io_context& loop, AgentTable& nodes, const comm::WaitGraph& waits, const Options& options,
                  std::vector<std::string> command);

  /// Replies once every agent has answered, or a moment after they should have.
  void look(double seconds_for_stacks, StatusServer::Reply reply);
  void hear(const AgentProxy& node, const StateReply& sightings);

 private:
  struct Look {
    StatusServer::Reply reply;
    Timer deadline;
    std::set<int> awaited_nodes = {};
    std::map<int, RankState> ranks = {};
  };

  void finish(std::uint64_t survey);
  JobStatus status_from(std::map<int, RankState> sightings) const;
  void add_waits(JobStatus& status) const;

  asio::io_context& loop_;
  AgentTable& nodes_;
  const comm::WaitGraph& waits_;
  const Options& options_;
  std::vector<std::string> command_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::uint64_t last_survey_ = 0;
  std::map<std::uint64_t, Look> looks_;
};

}  // namespace rondo::launch
