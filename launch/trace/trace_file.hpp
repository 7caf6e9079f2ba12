#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "comm/trace/rank_trace.hpp"

namespace rondo::launch {

/// Writes the traces, which are on one clock, as trace.json in the Trace Event Format. An earlier file of that name is
/// kept under another. The folder is made if it is missing.
///
/// Returns what to tell the user, also after a failure, since that must not change how the job ends.
std::string save_trace(const std::filesystem::path& folder, std::vector<comm::RankTrace> ranks);

}  // namespace rondo::launch
