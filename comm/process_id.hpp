#pragma once

#include <cstdint>

namespace rondo::comm {

/// Names a process for the whole job, whichever communicators it is in. The launcher numbers processes from 0 in the
/// order in which it starts them.
enum class ProcessId : std::uint32_t {};

}  // namespace rondo::comm
