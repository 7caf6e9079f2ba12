#pragma once

#include <sys/wait.h>

#include <csignal>
#include <functional>
#include <optional>
#include <string>

#include <rondo/error.hpp>

namespace rondo::launch {

namespace exit_status {
inline constexpr int failure = 1;
inline constexpr int bad_input = 2;
inline constexpr int wall_limit = 75;
inline constexpr int timeout = 124;
constexpr int of_signal(int signal) { return 128 + signal; }
/// The signal that a status stands for, or 0 if it stands for none.
constexpr int signal_in(int status) {
  return status > of_signal(0) && status < of_signal(NSIG) ? status - of_signal(0) : 0;
}
/// The status that a shell gives a process, from what `wait` returned.
inline int of_process(int waited) { return WIFSIGNALED(waited) ? of_signal(WTERMSIG(waited)) : WEXITSTATUS(waited); }
}  // namespace exit_status

/// Why a job ends early.
struct Failure {
  int status = exit_status::failure;
  /// What the user reads after "rondo: ". Further lines are indented. Empty if nothing needs saying.
  std::string report;
  /// The rank that is to blame, if one is.
  std::optional<int> rank = std::nullopt;
  /// The host whose agent was lost or never came. Only the launcher knows this.
  std::string host = {};
  /// Whether that host has stopped answering altogether.
  bool is_unreachable = false;
};

using OnFailure = std::function<void(const Failure&)>;

/// Ends a job that has saved its state and chosen to stop. No rank is blamed.
class PlannedStop : public Error {
 public:
  PlannedStop(int exit_status, const std::string& reason) : Error(reason), status(exit_status) {}

  int status;
};

/// Describes an exception that no rank is to blame for.
Failure failure_from(const std::exception& error);

/// Prints the error, for a process that has no launcher to do so. Returns the status to exit with.
int report_alone(const std::exception& error);

/// Describes the exception that is being handled, as in "an uncaught exception, std::out_of_range: no such species".
std::string describe_current_exception();

/// As "SIGSEGV".
std::string signal_name(int signal);

}  // namespace rondo::launch
