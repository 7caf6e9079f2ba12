#include "launch/scan/core_share.hpp"

#include <algorithm>
#include <tuple>

#include "launch/hosts/host_names.hpp"
#include "launch/launcher/cluster.hpp"
#include "topology/machine/cgroups.hpp"
#include "topology/machine/hardware.hpp"

namespace rondo::launch {
namespace {

/// The runs that are side by side may be estimated at this share of the memory, which leaves some for their output.
constexpr double usable_memory = 0.7;

auto cores_asked_for(const Options& options) {
  return std::tuple(options.ranks, options.ranks_per_host, options.placement.cores_per_rank);
}

CoreShare share_among(int runs, const Options& options) {
  const Cluster cluster = find_cluster(options);
  const Host& host = cluster.hosts.front();
  if (cluster.hosts.size() > 1 || !is_this_machine(host.name) || host.needs_login) return {};

  topology::Machine machine = topology::Hardware().machine();
  machine.granted = host.cores;
  const int threads = options.placement.cores_per_rank.value_or(1);
  const std::optional<int> stated_slots = options.ranks_per_host ? host.allocated_slots : host.slots;
  const int slots = std::min(machine.slots() / threads, stated_slots.value_or(max_ranks));
  const std::optional<int> asked_ranks = options.ranks ? options.ranks : options.ranks_per_host;
  const int at_once = std::min(runs, slots / asked_ranks.value_or(1));
  if (at_once <= 1) return {};

  const int ranks = asked_ranks.value_or(slots / at_once);
  const int cores = options.placement.cores_per_rank.value_or(slots / at_once / ranks);
  return {static_cast<std::size_t>(at_once),
          ranks,
          {"-n", std::to_string(ranks), "--cores-per-rank", std::to_string(cores)}};
}

}  // namespace

CoreShare share_cores(std::span<const ScanRun> runs) {
  const Options* options = nullptr;
  double pending = 0;
  double largest_bytes = 1;
  for (const ScanRun& run : runs) {
    if (!run.is_pending()) continue;
    if (options != nullptr && cores_asked_for(*options) != cores_asked_for(run.job->options)) return {};
    options = &run.job->options;
    // A share of the cores would not fit the deck's blocks.
    if (run.job->deck.find("grid.ranks") != nullptr && !options->ranks && !options->ranks_per_host) return {};
    ++pending;
    largest_bytes = std::max(largest_bytes, run.memory_bytes);
  }
  if (options == nullptr) return {};
  const double fitting = usable_memory * topology::memory_limit().bytes / largest_bytes;
  return share_among(static_cast<int>(std::min(pending, fitting)), *options);
}

}  // namespace rondo::launch
