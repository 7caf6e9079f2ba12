#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "launch/hosts/host.hpp"

namespace rondo::launch {

struct Hostfile {
  std::vector<Host> hosts;
  /// The hosts marked with ^, which the job must keep off.
  std::vector<Host> excluded;
};

/// Reads the dialects of Open MPI and Hydra, in any mixture. `unstated_slots` is what a line without a count gives.
/// A fault throws an `InputError` with `file_name` and the line.
Hostfile parse_hostfile(std::string text, std::string_view file_name, std::optional<int> unstated_slots = std::nullopt);

/// `place` says where the file was named, in case it cannot be read.
Hostfile read_hostfile(const std::string& file, std::string_view place,
                       std::optional<int> unstated_slots = std::nullopt);

}  // namespace rondo::launch
