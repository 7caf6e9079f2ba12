#pragma once

#include <string>
#include <vector>

#include "launch/options.hpp"

namespace rondo::launch {

/// Runs `command`, a program's path and its arguments, as a job. Reports a failure itself, and returns the exit status.
int run_job(const std::vector<std::string>& command, const Options& options);

}  // namespace rondo::launch
