#pragma once

#include <string_view>
#include <vector>

#include "launch/hosts/host.hpp"

namespace rondo::launch {

/// The hosts of one `[user@]name[:slots]`, where the name may hold ranges. `unstated_slots` stands in for a missing
/// count, and `*` asks for one slot on each core.
std::vector<Host> parse_host_item(std::string_view item, std::optional<int> unstated_slots, std::string_view place);

/// Reads a list as `--host` does. `place` says where it was written, for errors.
std::vector<Host> parse_host_list(std::string_view list, std::string_view place);

}  // namespace rondo::launch
