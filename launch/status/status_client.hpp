#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "launch/protocol/messages.hpp"
#include "launch/status/job_status.hpp"

/// How `rondo status` finds a launcher and asks it. It sends a `StatusRequest`, and gets a `VersionInfo` and then a
/// `JobStatus`.
namespace rondo::launch {

/// One byte, the same in every version.
enum class StatusRequest : char { plain = 'p', with_stacks = 's' };
using StatusReply = std::variant<VersionInfo, JobStatus>;

inline constexpr double stack_trace_seconds = 10;

/// A name for this process's socket. It is random, so that no other process can take it first.
std::string new_status_socket_name();

struct LiveJob {
  int job = 0;
  std::string socket_name;

  auto operator<=>(const LiveJob&) const = default;
};

/// Finds this user's jobs whose launchers run in this network namespace.
std::vector<LiveJob> find_live_jobs();

/// Gives nothing if the job has ended meanwhile, and throws if it cannot answer.
std::optional<JobStatus> request_status(const LiveJob& job, StatusRequest request);

}  // namespace rondo::launch
