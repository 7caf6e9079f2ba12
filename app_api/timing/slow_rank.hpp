#pragma once

#include <span>
#include <string>

#include "app_api/timing/phase_timer.hpp"

namespace rondo::job {

/// Returns a sentence that names the rank which holds the others back, or nothing if none does. `means` are those of
/// `timer`. Collective.
///
/// It compares the time that ranks have not waited. Whom they waited for would not do: a delay travels from neighbour
/// to neighbour, and the rank at its source is the only one that does not wait.
std::string describe_slow_rank(const Runtime& runtime, const PhaseTimer& timer, std::span<const PhaseTime> means);

}  // namespace rondo::job
