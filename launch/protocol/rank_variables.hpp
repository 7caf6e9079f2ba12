#pragma once

#include <fmt/format.h>

#include <cstdlib>

#include "launch/protocol/messages.hpp"

namespace rondo::launch {

inline void export_variable(const char* name, const auto& value) { setenv(name, fmt::to_string(value).c_str(), 1); }

inline void export_identity(const RankInfo& identity) {
  export_variable("RONDO_RANK", identity.rank_in_world());
  export_variable("RONDO_SIZE", identity.world_info.group.size);
  export_variable("RONDO_LOCAL_RANK", identity.local_rank);
}

}  // namespace rondo::launch
