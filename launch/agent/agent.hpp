#pragma once

#include "launch/agent/adoption.hpp"

namespace rondo::launch {

/// Serves one node for the launcher at the other end of `link`, until it hangs up and no rank is left.
void run_agent(Descriptor link, Adoption adoption = {});

}  // namespace rondo::launch
