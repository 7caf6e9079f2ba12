#pragma once

#include <string>
#include <vector>

#include "launch/hosts/cluster.hpp"
#include "launch/options.hpp"
#include "topology/descriptor.hpp"

namespace rondo::launch {

/// Runs `command`, a program's path and its arguments, as a job. Reports a failure itself, and returns the exit status.
int run_job(const std::vector<std::string>& command, const Options& options);

/// Leads a job whose ranks are already running, on `nodes` nodes, and have started their own agents. The first is at
/// the end of `link`. The ticket with which the others call is written to `ticket_socket`, which is then closed.
int lead_job(int nodes, Descriptor link, Descriptor ticket_socket, const Cluster& cluster, const Options& options);

}  // namespace rondo::launch
