#pragma once

#include <functional>

#include <rondo/communicator.hpp>

#include "comm/settings.hpp"

// Ways to run the real comm code as a job, with no launcher. Each runs `body` on every rank and then finalises.

namespace rondo::test {

using Body = std::function<void(const Communicator& world)>;

/// One forked process for each rank. A rank that throws or fails an expectation fails the test and ends the others.
void run_as_processes(int ranks, const comm::Settings& settings, const Body& body);

enum class Link {
  shared_memory,
  /// Short queues of frames and nothing else, as between nodes.
  queues,
};

/// One fibre for each rank, switched in an order that depends only on `seed`. When all are asleep, which on a correct
/// program means a lost wake-up, each throws "deadlock". Rethrows the first exception of any rank.
void run_as_fibres(int ranks, Link link, const comm::Settings& settings, const Body& body, unsigned seed = 1);

}  // namespace rondo::test
