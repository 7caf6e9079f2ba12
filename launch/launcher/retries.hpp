#pragma once

#include <span>
#include <string>
#include <vector>

#include "launch/options/options.hpp"

namespace rondo::launch {

/// Runs `command` as a job, and again after a rank or a node dies, as often as `options.retries` allows. Returns the
/// exit status of the last attempt. `typed` is what the user wrote after `rondo run`.
int run_with_retries(const std::vector<std::string>& command, Options options, std::span<const std::string> typed);

}  // namespace rondo::launch
