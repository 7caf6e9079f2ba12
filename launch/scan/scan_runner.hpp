#pragma once

#include "launch/scan/scan.hpp"

namespace rondo::launch {

/// Checks the runs, takes those that have not finished to their ends, and writes the table. Returns the exit status.
int run_scan(Scan scan);

}  // namespace rondo::launch
