#pragma once

#include <cstdint>

namespace rondo::launch {

/// Tells the launcher that the program answers SIGTERM by saving its state, and that `--restart` would resume it from
/// this step, or from nothing if that is 0. Only one rank needs to call this.
void report_checkpoint(std::int64_t saved_step);

}  // namespace rondo::launch
