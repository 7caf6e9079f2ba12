#pragma once

#include <cstddef>
#include <cstdint>

namespace rondo::comm {

/// Names a process for the whole job, whichever communicators it is in. The launcher numbers processes from 0 in the
/// order in which it starts them.
enum class ProcessId : std::uint32_t {};

inline std::size_t index_of(ProcessId process) { return static_cast<std::size_t>(process); }

}  // namespace rondo::comm
