#pragma once

#include <optional>
#include <string>
#include <vector>

#include "launch/launcher/cluster.hpp"
#include "launch/launcher/job_inputs.hpp"
#include "launch/launcher/parts.hpp"

/// The ways to run a job. `command` is a program's path and its arguments. Each function reports a failure itself.
namespace rondo::launch {

/// How one attempt at a job ended.
struct JobResult {
  int status() const { return failure ? failure->status : 0; }

  std::optional<Failure> failure;
  /// The first loss of a host. It may not be `failure`, since ranks that talk to the host may have noticed sooner.
  std::optional<Failure> lost_host;
  bool has_started_ranks = false;
  /// Whether any rank has initialised Rondo.
  bool has_joined_ranks = false;
  /// Whether a signal or the timeout stopped the job.
  bool was_interrupted = false;
  /// The step of the newest checkpoint, or 0. It is set once the program has offered to save its state.
  std::optional<std::int64_t> saved_step;
};

JobResult run_job(const std::vector<std::string>& command, const Options& options);

/// Runs one of several attempts, which share `inputs`. A failure after a checkpoint offers `resuming_command`.
JobResult run_attempt(const std::vector<Part>& parts, const Options& options, JobInputs& inputs,
                      const std::string& resuming_command);

/// Runs the job again after a rank or a host dies, as often as `options.retries` allows, and returns the exit status of
/// the last attempt. `typed` is what the user wrote after `rondo run`.
int run_with_retries(const std::vector<Part>& parts, Options options, std::span<const std::string> typed);

/// Runs a job whose ranks are already running on `hosts`, and have started their own agents. The first agent is at the
/// end of `link`. The others need the `LauncherContact`, which is written to `contact_socket` as one line.
JobResult run_adopted_job(const std::vector<std::string>& command, const std::vector<Host>& hosts, Descriptor link,
                          Descriptor contact_socket, const Cluster& cluster, const Options& options);

}  // namespace rondo::launch
