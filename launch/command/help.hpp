#pragma once

#include <span>
#include <string>

#include "launch/command/command_line.hpp"

// The options in --help. They have the form of a simulation's keys, and scripts/reference makes tables of both.

namespace rondo::launch {

std::string describe_job_options();
std::string describe_verb_options(std::span<const VerbOption> options);

}  // namespace rondo::launch
