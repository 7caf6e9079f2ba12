#pragma once

#include <functional>
#include <string_view>

#include "tests/simulator/simulation.hpp"

namespace rondo::sim {

/// Calls a program's `main`, in which `rondo::run` then joins the simulated job as this rank. `on_phase` is told each
/// phase that the rank comes to.
void run_main(Rank& rank, const std::function<void()>& main, const std::function<void(std::string_view)>& on_phase);

}  // namespace rondo::sim
