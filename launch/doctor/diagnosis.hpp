#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "launch/doctor/probes.hpp"

namespace rondo::launch::doctor {

/// A fault stops a job. A warning slows it, or stops only some.
enum class Severity { fault, warning };

struct Finding {
  Severity severity = Severity::fault;
  /// Its first line, and any evidence below.
  std::string trouble;
  std::string remedy;

  auto operator<=>(const Finding&) const = default;
};

/// What each rank of a node needs to be connected to all ranks elsewhere.
struct RankNeeds {
  RankNeeds(const HostFacts& node, std::int64_t ranks_of_job, std::int64_t slots_of_job);

  std::int64_t open_files;
  std::int64_t locked_bytes;
};

std::vector<Finding> diagnose_node(const HostFacts& node, const RankNeeds& needs, const Options& options);

/// For a probe that failed, from what its launcher said.
Finding diagnose_failure(const std::string& remarks);

/// For a link that works, between these two.
std::optional<Finding> diagnose_link(const Probed<Link>& link, const HostFacts& from, const HostFacts& to,
                                     const Options& options);

}  // namespace rondo::launch::doctor
