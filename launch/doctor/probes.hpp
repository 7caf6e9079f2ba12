#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "launch/doctor/host_facts.hpp"
#include "launch/options/options.hpp"

/// A probe is a job of two ranks, on one host or on two, that `rondo` runs with itself as the program. To run
/// probes, a process must have one thread and no other children.
namespace rondo::launch::doctor {

struct Link {
  std::string transport;
  /// Half the median round trip of a short message.
  double latency_seconds = 0;
};

template <class Result>
struct ProbeOutcome {
  std::vector<Host> hosts;
  /// Empty if the job failed.
  std::optional<Result> result;
  /// The launcher's notices, or its report of the failure.
  std::string diagnostics;
};

std::vector<ProbeOutcome<HostFacts>> probe_hosts(std::span<const Host> hosts, const Options& options);

/// Times the link from each host to the next, and from the last to the first.
std::vector<ProbeOutcome<Link>> probe_ring(std::span<const Host> hosts, const Options& options);

/// Runs one rank of a probe, with the arguments that `probe_hosts` or `probe_ring` gave it.
int run_probe(std::span<const std::string> arguments);

}  // namespace rondo::launch::doctor
