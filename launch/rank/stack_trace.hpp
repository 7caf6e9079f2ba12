#pragma once

#include <cstdint>

#include "launch/protocol/shared_rank_status.hpp"

namespace rondo::launch {

/// Adds this thread's frames to `status`, from the instruction `fault` outward. A signal handler calls it. It never
/// uses malloc, so a ruined heap cannot stop it.
void record_stack_trace(SharedRankStatus& status, std::uintptr_t fault);

}  // namespace rondo::launch
