#pragma once

#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "launch/doctor/host_facts.hpp"
#include "launch/options/options.hpp"

/// A probe is a job of two ranks, on one node or on two, that `rondo` runs with itself as the program.
namespace rondo::launch::doctor {

struct Link {
  std::string transport;
  /// Half the median round trip of a short message.
  double latency_seconds = 0;
  static auto fields(auto& self) { return std::tie(self.transport, self.latency_seconds); }
};

template <class Result>
struct Probed {
  std::vector<Host> hosts;
  /// Empty if the job failed.
  std::optional<Result> result;
  /// The launcher's notices, or its report of the failure.
  std::string remarks;
};

std::vector<Probed<HostFacts>> probe_nodes(std::span<const Host> hosts, const Options& options);

/// From each host to the next, and from the last to the first.
std::vector<Probed<Link>> probe_ring(std::span<const Host> hosts, const Options& options);

/// A rank's part, given the arguments that the two above start it with.
int run_probe(std::span<const std::string> arguments);

}  // namespace rondo::launch::doctor
