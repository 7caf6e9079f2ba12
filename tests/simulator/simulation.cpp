#include "tests/simulator/simulation.hpp"

#include <fmt/format.h>

#include "comm/api/internals.hpp"
#include "comm/engine/engine.hpp"
#include "tests/simulator/model_launcher.hpp"
#include "tests/simulator/model_network.hpp"

namespace rondo::sim {

/// Stands for the launcher and the agents.
class Simulation {
 public:
  explicit Simulation(const Scenario& scenario) : scenario_(scenario) {}
  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;
  ~Simulation() {
    for (FibreWaiter* waiter : waiters_) waiter->end();
  }

  Outcome run(const Rank::Body& body) {
    launch(scenario_.hosts, {}, body);
    if (const auto stop = scenario_.stop) {
      timeline_.at(stop->at_seconds, [this, stop] { stop_for(stop->process, stop->for_seconds); });
    }
    if (const auto death = scenario_.death) timeline_.at(death->at_seconds, [this, death] { kill(death->process); });
    timeline_.end_at(longest_job_seconds);
    try {
      timeline_.run();
    } catch (const Error& error) {
      conclude(Ending::failed, error.what());
    }
    outcome_.queries = launcher_.queries();
    outcome_.hosts = cluster_.hosts;
    outcome_.trace = timeline_.trace();
    return outcome_;
  }

 private:
  friend Rank;

  static constexpr double longest_job_seconds = 10'000;
  static constexpr double seconds_after_deadlock = 60;

  struct Process {
    std::shared_ptr<comm::Engine> engine;
    ModelLauncher::Link& link;
  };

  comm::Group launch(const std::vector<int>& hosts, const std::vector<comm::ProcessId>& parents,
                     const Rank::Body& body) {
    const comm::Group world{static_cast<comm::ProcessId>(processes_.size()), static_cast<int>(hosts.size())};
    for (int rank = 0; rank < world.size; ++rank) create(world.at(rank), hosts[rank], world);
    const comm::HostMap host_map = comm::HostMap::of(hosts);
    for (const comm::ProcessId id : world.members()) {
      waiter_of(id).start(timeline_.draw(scenario_.conditions.launcher),
                          [=, this] { be_process(id, world, host_map, parents, body); });
    }
    running_ += world.size;
    return world;
  }

  void create(comm::ProcessId id, int host, comm::Group world) {
    if (host >= std::ssize(nodes_)) nodes_.resize(host + 1);
    cluster_.hosts.resize(nodes_.size());
    if (!nodes_[host]) nodes_[host] = std::make_shared<comm::NodeMemory>();
    nodes_[host]->add_process(id);

    auto waiter = std::make_unique<FibreWaiter>(timeline_, scenario_.conditions.turn, id, waiters_);
    auto network = std::make_unique<ModelNetwork>(cluster_, id, host, *waiter, scenario_.settings);
    waiters_.push_back(waiter.get());
    cluster_.ends.push_back(network.get());
    processes_.push_back({std::make_shared<comm::Engine>(id, index_of(world.at(world.size)), scenario_.settings,
                                                         std::move(waiter), nodes_[host], std::move(network)),
                          launcher_.link_to(id, *waiters_.back())});
  }

  void be_process(comm::ProcessId id, comm::Group world, const comm::HostMap& hosts,
                  const std::vector<comm::ProcessId>& parents, const Rank::Body& body) {
    try {
      comm::Endpoint endpoint(processes_[index_of(id)].engine, world, hosts);
      endpoint.engine().wait_reporter().report_to(&processes_[index_of(id)].link);
      const auto run_ring = [this](const Communicator& ranks) {
        comm::Endpoint::preconnect(ranks, *scenario_.ring, [](int /*step*/, int /*steps*/) {});
      };
      if (const auto& ring = scenario_.ring)
        ring->harmless_peers ? endpoint.put_off_preconnect(*ring, run_ring) : run_ring(endpoint.world());
      Rank rank(*this, id, endpoint, parents.empty() ? std::nullopt : std::optional(endpoint.link_to_parents(parents)));
      body(rank);
      endpoint.finalize();
      note_end(id);
    } catch (const std::exception& error) {
      conclude(Ending::failed, fmt::format("rank {}: {}", index_of(id), error.what()));
    }
  }

  void stop_for(comm::ProcessId id, double seconds) {
    waiter_of(id).stop_until(std::max(waiter_of(id).stopped_until(), timeline_.now() + seconds));
  }

  void kill(comm::ProcessId id) {
    stop_for(id, never);
    if (!cluster_.ends[index_of(id)]->is_gone()) note_end(id);
  }

  void note_end(comm::ProcessId id) {
    cluster_.ends[index_of(id)]->shut_down();
    processes_[index_of(id)].link.ended();
    if (--running_ == 0) conclude(Ending::completed, "");
  }

  /// Only the first ending counts.
  void conclude(Ending ending, const std::string& report,
                const std::vector<comm::ProcessId>& deadlocked_processes = {}) {
    timeline_.end_at(timeline_.now() + (ending == Ending::deadlocked ? seconds_after_deadlock : 0));
    if (outcome_.ending != Ending::hung) return;
    outcome_.ending = ending;
    outcome_.report = report;
    outcome_.seconds = timeline_.now();
    outcome_.deadlocked_processes = deadlocked_processes;
  }

  FibreWaiter& waiter_of(comm::ProcessId id) { return *waiters_[index_of(id)]; }

  const Scenario& scenario_;
  Timeline timeline_{scenario_.seed};
  Cluster cluster_{timeline_, scenario_.conditions};
  ModelLauncher launcher_{timeline_, scenario_.conditions.launcher,
                          [this](const auto& report, const auto& deadlocked_processes) {
                            conclude(Ending::deadlocked, report, deadlocked_processes);
                          }};
  std::vector<std::shared_ptr<comm::NodeMemory>> nodes_;
  std::vector<FibreWaiter*> waiters_;
  /// They outlive their bodies, as packets may still be on their way to them.
  std::deque<Process> processes_;
  int running_ = 0;
  Outcome outcome_;
};

double Rank::now() const { return simulation_.timeline_.now(); }

void Rank::compute(double seconds) { simulation_.waiter_of(id_).pause(seconds); }

Intercommunicator Rank::spawn(const Communicator& parents, const std::vector<int>& hosts, const Body& body) {
  comm::Group children;
  if (parents.rank() == 0) {
    children = simulation_.launch(hosts, comm::Internals::processes_of(parents), body);
    compute(simulation_.timeline_.draw(simulation_.scenario_.conditions.launcher));
  }
  parents.broadcast(children);
  return endpoint_.link_to_children(parents, children);
}

Outcome simulate(const Scenario& scenario, const Rank::Body& body) { return Simulation(scenario).run(body); }

}  // namespace rondo::sim
