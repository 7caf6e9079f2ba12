#pragma once

#include <functional>

#include <rondo/intercommunicator.hpp>

#include "comm/api/endpoint.hpp"
#include "tests/simulator/scenario.hpp"

namespace rondo::sim {

class Simulation;

/// What `Runtime` is to a real program.
class Rank {
 public:
  using Body = std::function<void(Rank&)>;

  Rank(Simulation& simulation, comm::ProcessId id, const comm::Endpoint& endpoint,
       std::optional<Intercommunicator> parents)
      : simulation_(simulation), id_(id), endpoint_(endpoint), parents_(std::move(parents)) {}

  comm::ProcessId id() const { return id_; }
  const Communicator& world() const { return endpoint_.world(); }
  const std::optional<Intercommunicator>& parents() const { return parents_; }

  double now() const;
  void compute(double seconds);
  /// Starts a child on each of `hosts`, which need not be in use yet.
  Intercommunicator spawn(const Communicator& parents, const std::vector<int>& hosts, const Body& body);

 private:
  Simulation& simulation_;
  comm::ProcessId id_;
  const comm::Endpoint& endpoint_;
  std::optional<Intercommunicator> parents_;
};

/// Runs `body` on every rank of a job, and then finalises. The same arguments give the same run, event for event.
///
/// The first error ends the job. After a deadlock report it goes on for a minute, in which a rank that was reported
/// wrongly would move.
Outcome simulate(const Scenario& scenario, const Rank::Body& body);

}  // namespace rondo::sim
