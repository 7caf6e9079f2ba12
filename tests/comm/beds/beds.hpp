#pragma once

#include <functional>
#include <memory>
#include <vector>

#include <rondo/communicator.hpp>

#include "comm/base/settings.hpp"
#include "comm/memory/node_memory.hpp"

// Ways to run the real comm code as a job, with no launcher. Each runs `body` on every rank and then finalises.

namespace rondo::test {

using Body = std::function<void(const Communicator& world)>;

/// Ranks, dealt to nodes in turn.
struct Layout {
  int ranks = 1;
  int nodes = 1;

  /// Returns the node of each rank, to which the rank has been added.
  std::vector<std::shared_ptr<comm::NodeMemory>> make_nodes() const {
    std::vector<std::shared_ptr<comm::NodeMemory>> of_rank(ranks);
    for (int rank = 0; rank < ranks; ++rank) {
      of_rank[rank] = rank < nodes ? std::make_shared<comm::NodeMemory>() : of_rank[rank - nodes];
      of_rank[rank]->add_process(static_cast<comm::ProcessId>(rank));
    }
    return of_rank;
  }
};

/// These are the settings of `--transport tcp`.
inline const comm::Settings network_only{.transports = {.shm = false}};

/// One forked process for each rank, with TCP over loopback between nodes, or RDMA if the settings lack TCP. A rank
/// that throws or fails an expectation fails the test and ends the others.
void run_as_processes(Layout layout, const comm::Settings& settings, const Body& body);

/// Ends a forked rank at once.
[[noreturn]] void leave_without_finalising();

/// Runs one fibre for each rank, in the simulator, with no faults. Throws the first error of any rank, or the report of
/// a deadlock or a lost wake-up.
void run_as_fibres(Layout layout, const comm::Settings& settings, const Body& body, unsigned seed = 1);

}  // namespace rondo::test
