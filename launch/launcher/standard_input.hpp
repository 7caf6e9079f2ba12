#pragma once

#include "topology/base/descriptor.hpp"

namespace rondo::launch {

/// A pipe that delivers this process's standard input. The event loop cannot take that itself: it may be a plain file,
/// and making it non-blocking would upset the shell that shares it.
Descriptor relay_standard_input();

}  // namespace rondo::launch
