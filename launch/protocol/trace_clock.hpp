#pragma once

#include <chrono>

#include "comm/trace/rank_trace.hpp"

namespace rondo::launch {

/// The clock that a host's ranks and their agent use for traces. It never jumps, and means nothing on another host.
inline comm::Nanoseconds trace_clock() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace rondo::launch
