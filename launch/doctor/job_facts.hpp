#pragma once

#include <string>
#include <vector>

#include "launch/launcher/cluster.hpp"

namespace rondo::launch::doctor {

/// What the launcher makes of its own surroundings, before it contacts a host.
struct JobFacts {
  JobFacts(const Cluster& cluster, const Options& options);

  /// As in "Slurm", or "none".
  std::string scheduler;
  /// The program that starts agents on other hosts.
  std::string login;
  /// The variables that decide these things and the ranks' threads, as "NAME=value". None holds a secret.
  std::vector<std::string> variables;
  /// These say which of them Rondo ignores, and why.
  std::vector<std::string> ignored;
  /// The compiler and the C library.
  std::string build;
};

}  // namespace rondo::launch::doctor
