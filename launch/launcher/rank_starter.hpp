#pragma once

#include <deque>
#include <functional>
#include <optional>

#include "launch/launcher/address_exchange.hpp"
#include "launch/launcher/job_output.hpp"
#include "launch/launcher/parts.hpp"

namespace rondo::launch {

/// Starts worlds, one at a time: it finds their hosts, waits for agents there, and opens the network if they need it.
class RankStarter {
 public:
  /// `on_start` gets the size of each world once its agents have been told to start it.
  RankStarter(AgentTable& agents, AddressExchange& addresses, JobOutput& output, const Options& options,
              const Cluster& cluster, std::function<void(int)> on_start)
      : agents_(agents),
        addresses_(addresses),
        output_(output),
        options_(options),
        cluster_(cluster),
        on_start_(std::move(on_start)) {}

  /// Starts the job's first ranks. Without a command, they are those that the agents have adopted.
  void start(std::vector<Part> parts);
  /// The program of a rank, if the job has several.
  std::optional<std::string> program_of(int rank) const;
  /// A request that cannot be met is refused to its sender, and the job goes on.
  void receive(const SpawnRequest& request);
  void receive(const HostResources& /*of_new_agent*/) { advance(); }
  void receive(const Started& started);

 private:
  struct PendingStart {
    std::vector<Program> programs;
    std::optional<SpawnRequest> request = std::nullopt;
  };
  /// The ranks of a world that one host runs.
  struct HostRanks {
    AgentProxy* agent;
    std::vector<int> ranks;
  };

  void advance();
  /// Returns false if it must first wait for agents.
  bool try_to_start(PendingStart& pending);
  std::vector<HostRanks> assign_first(std::span<Program> programs, bool& oversubscribed);
  std::vector<HostRanks> assign_adopted();
  std::vector<HostRanks> assign_children(const SpawnRequest& request);
  WorldInfo plan(const PendingStart& pending, std::span<const HostRanks> shares);
  void open_network_if_needed(std::span<const HostRanks> shares);

  AgentTable& agents_;
  AddressExchange& addresses_;
  JobOutput& output_;
  const Options& options_;
  const Cluster& cluster_;
  std::function<void(int)> on_start_;

  std::vector<Part> parts_;
  /// The first rank of each part, and then the size of the first world.
  std::vector<int> first_ranks_;
  std::deque<PendingStart> pending_;
  /// The newest world, and how many agents have yet to answer its `Start`.
  comm::Group group_{.size = 0};
  std::size_t agents_awaited_ = 0;
};

}  // namespace rondo::launch
