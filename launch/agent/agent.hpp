#pragma once

#include "launch/agent/adopted_ranks.hpp"

namespace rondo::launch {

/// Serves one node for the launcher at the other end of `link`, until it hangs up and no rank is left.
void run_agent(Descriptor link, AdoptedRanks adopted = {});

}  // namespace rondo::launch
