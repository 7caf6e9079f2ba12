#pragma once

#include <span>
#include <string>
#include <vector>

#include "launch/hosts/host.hpp"

namespace rondo::launch {

/// The srun that runs `remote` once on each host, with all that the job has there. Their `login_options` are equal.
std::vector<std::string> srun_command(std::span<const Host> hosts, std::span<const std::string> remote);

}  // namespace rondo::launch
