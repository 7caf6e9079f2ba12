#pragma once

#include <rondo/runtime.hpp>

namespace rondo::launch {

/// Does what `run_rank` does, for a program that calls `comm::Internals::connect_all_pairs` before it needs all pairs.
/// The ring that `--preconnect auto` would run at the start then runs there, or never.
int run_rank_connecting_on_demand(const std::function<void(Runtime&)>& body, Caller caller = Caller::current());

}  // namespace rondo::launch
