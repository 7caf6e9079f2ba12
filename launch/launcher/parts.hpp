#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "launch/launcher/cluster.hpp"

namespace rondo::launch {

/// One of the programs that a command line joins by `:`. Their ranks form one world, in the order of the parts.
/// Whatever a part leaves open comes from the job's `Options`.
struct Part {
  /// The program's path, then its arguments. There are no words if the ranks are adopted.
  std::vector<std::string> command;
  std::optional<int> ranks = std::nullopt;
  /// Those of the job's hosts to which the part keeps.
  std::vector<Host> hosts = {};
  std::optional<std::string> folder = std::nullopt;
  std::vector<std::string> exports = {};
  /// Whether the ranks start with SIGUSR1 ignored, so that it cannot kill a simulation that is still being loaded.
  bool ignores_early_sigusr1 = false;
};

struct PartAssignment : Assignment {
  /// The first rank of each part, and then the size of the world.
  std::vector<int> first_ranks;
};

/// Does what `assign_ranks` does, for each part. Those that name no hosts take the slots that the others leave.
PartAssignment assign_parts(std::span<const Part> parts, std::span<const Host> hosts, std::span<const int> cores,
                            const Options& options);

/// Whether the part names hosts, and `options` excludes them all.
bool has_lost_its_hosts(const Part& part, const Options& options);

}  // namespace rondo::launch
