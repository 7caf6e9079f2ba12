#pragma once

#include "launch/scan/process_pool.hpp"
#include "launch/scan/scan.hpp"

namespace rondo::launch {

/// Puts each run through `rondo check`, which gives its results folder and its state. Reports those that fail, and
/// throws an `InputError` if two would share a folder. Returns early if the pool gets a signal to stop.
void check_runs(Scan& scan, ProcessPool& pool);

}  // namespace rondo::launch
