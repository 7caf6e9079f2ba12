#pragma once

#include <span>
#include <string>
#include <vector>

#include "launch/options/options.hpp"

namespace rondo::launch::doctor {

/// A job whose failure is only a result.
struct ProbeJob {
  std::vector<std::string> command;
  Options options;
};

struct ProbeOutput {
  bool succeeded = false;
  std::string out;
  std::string err;
};

/// Gives each a launcher of its own, as `rondo run` would, so that none can end another. The caller must have one
/// thread and no other children.
std::vector<ProbeOutput> run_probe_jobs(std::span<const ProbeJob> trials, std::size_t at_once);

}  // namespace rondo::launch::doctor
