#pragma once

#include <optional>
#include <string>
#include <vector>

#include "launch/launcher/cluster.hpp"
#include "launch/launcher/job_inputs.hpp"
#include "launch/options/options.hpp"
#include "launch/report/failure.hpp"
#include "topology/base/descriptor.hpp"

namespace rondo::launch {

/// Runs `command`, a program's path and its arguments, as a job. Reports a failure itself, and returns the exit status.
/// A job in which no rank initialises Rondo ends with `if_none_joins`, if that is given.
int run_job(const std::vector<std::string>& command, const Options& options, std::optional<Failure> if_none_joins = {});

/// How one start of a job ended.
struct Attempt {
  std::optional<Failure> failure;
  /// The first loss of a node, which ranks that talk to it may have noticed sooner.
  std::optional<Failure> loss;
  bool has_started_ranks = false;
  /// By a signal or the timeout.
  bool was_interrupted = false;
  /// Of the newest checkpoint, or 0 if the program has told of none.
  std::int64_t saved_step = 0;
};

/// The same as `run_job`. If the job fails with a checkpoint, its report offers `resuming_command`, if that is given.
Attempt attempt_job(const std::vector<std::string>& command, const Options& options, std::string resuming_command,
                    JobInputs& inputs);

/// Leads a job whose ranks are already running `command`, on `hosts`, and have started their own agents. The first is
/// at the end of `link`. The ticket with which the others call is written as a line to `ticket_socket`.
int run_adopted_job(const std::vector<std::string>& command, const std::vector<Host>& hosts, Descriptor link,
                    Descriptor ticket_socket, const Cluster& cluster, const Options& options);

}  // namespace rondo::launch
