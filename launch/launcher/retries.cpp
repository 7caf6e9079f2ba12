
#include <fmt/format.h>

#include <chrono>
#include <filesystem>

#include "launch/launcher/launcher.hpp"
#include "launch/os/shell_words.hpp"
#include "launch/os/stop_signals.hpp"
#include "launch/protocol/restart_variables.hpp"
#include "launch/report/console.hpp"

namespace rondo::launch {
namespace {

std::string command_that_resumes(std::span<const std::string> typed, bool has_restart) {
  std::string line = has_restart ? "rondo run" : "rondo run --restart";
  for (const std::string& word : typed) line += ' ' + quoted_if_needed(word);
  return line;
}

/// An error that a rank reports, a deadlock or a bad deck would only come again, so only deaths are retried. A
/// rank may die of LSF's signal before the launcher gets it. SIGTERM also comes from those who kill a single process.
bool is_worth_retrying(const Failure& failure) {
  const int signal = exit_status::signal_in(failure.status);
  return !failure.host.empty() || (failure.rank && signal != 0 && (signal == SIGTERM || !is_stop_signal(signal)));
}

/// When the program of each part was last written.
std::vector<std::filesystem::file_time_type> last_written(std::span<const Part> parts) {
  std::vector<std::filesystem::file_time_type> times;
  std::error_code absent;
  for (const Part& part : parts) times.push_back(std::filesystem::last_write_time(part.command[0], absent));
  return times;
}

/// What keeps these parts from running again, or nothing.
std::string obstacle_to_retry(std::span<const Part> parts, std::span<const std::filesystem::file_time_type> written,
                              const Options& options) {
  const std::vector<std::filesystem::file_time_type> now = last_written(parts);
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (now[i] != written[i]) return parts[i].command[0] + " has changed since the job started";
    if (has_lost_its_hosts(parts[i], options)) return parts[i].command[0] + " has no host left";
  }
  return "";
}

}  // namespace

int run_with_retries(const std::vector<Part>& parts, Options options, std::span<const std::string> typed) {
  const std::string resuming_command = command_that_resumes(typed, options.restart);
  const std::optional<double> timeout = options.timeout_seconds;
  const std::size_t own_exports = options.exports.size();
  const auto start = std::chrono::steady_clock::now();
  JobInputs inputs;
  const auto programs_written = last_written(parts);

  for (int retries = 0;;) {
    const JobResult attempt = run_attempt(parts, options, inputs, resuming_command);
    if (!attempt.failure) return 0;
    const Failure failure = attempt.lost_host.value_or(*attempt.failure);
    const double elapsed = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();

    // A host that is found to be gone only as a retry starts does not use up another.
    const bool is_same_loss = retries > 0 && !attempt.has_started_ranks && failure.is_unreachable;
    const bool may_retry = is_same_loss || (attempt.has_started_ranks && retries++ < options.retries);
    const bool was_last_host = failure.is_unreachable && find_cluster(options).hosts.size() == 1;
    if (!may_retry || !is_worth_retrying(failure) || was_last_host || attempt.was_interrupted ||
        (timeout && elapsed >= *timeout)) {
      return attempt.failure->status;
    }

    if (failure.is_unreachable) {
      options.excluded_hosts.push_back({failure.host});
      options.ranks_may_shrink = true;
    }
    if (const std::string obstacle = obstacle_to_retry(parts, programs_written, options); !obstacle.empty()) {
      Console().report("no retry, since " + obstacle);
      return attempt.failure->status;
    }

    // Until the run has a checkpoint of its own, any in its folder may be an earlier run's.
    options.restart = options.restart || attempt.saved_step > 0;
    if (timeout) options.timeout_seconds = *timeout - elapsed;
    options.exports.resize(own_exports);
    options.exports.push_back(fmt::format("{}={}", elapsed_variable, elapsed));
    Console().report(fmt::format("retry {} of {}{}", retries, options.retries,
                                 failure.is_unreachable ? ", without " + failure.host : ""));
  }
}

}  // namespace rondo::launch
