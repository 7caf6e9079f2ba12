#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "launch/doctor/probes.hpp"

namespace rondo::launch::doctor {

/// A fault stops a job. A warning slows it, or stops only some jobs.
enum class Severity { fault, warning };

struct Finding {
  Severity severity = Severity::fault;
  /// The first line states the problem, and any further lines give evidence.
  std::string problem;
  std::string remedy;

  auto operator<=>(const Finding&) const = default;
};

/// What each rank of a host needs to be connected to all ranks elsewhere.
struct RankNeeds {
  RankNeeds(const HostFacts& facts, std::int64_t ranks_of_job, std::int64_t slots_of_job);

  std::int64_t open_files;
  std::int64_t locked_bytes;
  /// The ranks of the host need these together.
  std::int64_t local_ports;
};

std::vector<Finding> diagnose_host(const HostFacts& facts, const RankNeeds& needs, const Options& options);

/// Warns if ranks would get less of a host than the scheduler has given.
std::optional<Finding> diagnose_share(const Host& given, const HostFacts& facts, Scheduler scheduler);

/// Explains a probe that failed, from what its launcher said.
Finding diagnose_failure(const std::string& diagnostics);

/// Warns if a working link between these two hosts uses TCP, although one of them has RDMA.
std::optional<Finding> diagnose_link(const ProbeOutcome<Link>& link, const HostFacts& from, const HostFacts& to,
                                     const Options& options);

}  // namespace rondo::launch::doctor
