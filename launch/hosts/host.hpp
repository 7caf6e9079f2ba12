#pragma once

#include <optional>
#include <string>
#include <vector>

namespace rondo::launch {

/// A machine that a job may use, as a user or a scheduler names it.
struct Host {
  std::string name;
  /// Without a number, the host has one slot for each core.
  std::optional<int> slots = std::nullopt;
  /// The most ranks that it may be given, even in an oversubscribed job.
  std::optional<int> max_slots = std::nullopt;
  /// How to log in there, if not in the usual way.
  std::string user = {};
  std::optional<int> port = std::nullopt;
  /// The cores that a scheduler has given the job there, if it tells and other jobs may have the rest.
  std::optional<int> cores = std::nullopt;
  /// The options with which srun or `flux exec` reaches the job's share of it.
  std::vector<std::string> login_options = {};
  /// The scheduler must start the agent even if this is the launcher's machine, where a child of the launcher would not
  /// get the job's cores and devices.
  bool needs_login = false;
  /// The slots that a scheduler has given, where --ranks-per-host has replaced them.
  std::optional<int> allocated_slots = std::nullopt;

  bool operator==(const Host&) const = default;
};

enum class Scheduler { none, slurm, lsf, pbs, grid_engine, flux };

}  // namespace rondo::launch
