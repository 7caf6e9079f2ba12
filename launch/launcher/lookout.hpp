#pragma once

#include <chrono>
#include <map>
#include <set>

#include "comm/hangs/wait_graph.hpp"
#include "launch/launcher/nodes.hpp"
#include "launch/status/desk.hpp"

namespace rondo::launch {

/// Surveys the nodes of a job, and joins what they see to what the launcher knows of who waits for whom.
class Lookout {
 public:
  Lookout(asio::io_context& loop, Nodes& nodes, const comm::WaitGraph& waits, const Options& options,
          std::vector<std::string> command);

  /// Replies once every agent has answered, or a moment after they should have.
  void look(double seconds_for_stacks, Desk::Reply reply);
  void hear(const Node& node, const Sightings& sightings);

 private:
  struct Look {
    Desk::Reply reply;
    Timer deadline;
    std::set<int> awaited_nodes = {};
    std::map<int, Sighting> ranks = {};
  };

  void finish(std::uint64_t survey);
  JobStatus status_from(std::map<int, Sighting> sightings) const;
  void add_waits(JobStatus& status) const;

  asio::io_context& loop_;
  Nodes& nodes_;
  const comm::WaitGraph& waits_;
  const Options& options_;
  std::vector<std::string> command_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::uint64_t last_survey_ = 0;
  std::map<std::uint64_t, Look> looks_;
};

}  // namespace rondo::launch
