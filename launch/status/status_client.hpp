#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "launch/protocol/messages.hpp"
#include "launch/status/job_status.hpp"

/// How `rondo status` finds a launcher and asks it. It sends a `Question`, and gets a `Hello` and then a `JobStatus`.
namespace rondo::launch {

/// One byte, the same in every version.
enum class Question : char { plain = 'p', with_stacks = 's' };
using Answer = std::variant<Hello, JobStatus>;

inline constexpr double seconds_for_asked_stacks = 10;

/// A name for this process's socket. No other can foresee it, and so take it first.
std::string new_desk_name();

struct LiveJob {
  int job = 0;
  std::string desk;
};

/// This user's, whose launchers run in this network namespace.
std::vector<LiveJob> find_live_jobs();

/// Gives nothing if the job has ended meanwhile, and throws if it cannot answer.
std::optional<JobStatus> ask(const LiveJob& job, Question question);

}  // namespace rondo::launch
