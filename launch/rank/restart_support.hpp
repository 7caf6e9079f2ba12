#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace rondo::launch {

/// Tells the launcher that the program answers SIGTERM by saving its state, and that `--restart` would resume it from
/// this step, or from nothing if that is 0. Only one rank needs to call this.
void report_checkpoint(std::int64_t saved_step);

/// Tells the agent the folder into which a trace goes. Only the job's rank 0 is heeded.
void report_results_folder(const std::filesystem::path& folder);

/// Reads the clock by which checkpoints fall due. It never goes back.
double steady_seconds();

// Under `--retries`, the launcher keeps named bytes for the later attempts of the job. In any other job, and in ranks
// that were spawned, nothing is kept and nothing is found.

bool may_be_retried();

/// `piece_at` gives the next bytes from an offset on, and none at their end. Only the whole counts as kept.
void keep_for_retries(const std::string& name, const std::function<std::string(off_t)>& piece_at);
void keep_for_retries(const std::string& name, std::string_view text);

/// Passes on the bytes piece by piece. Returns whether any attempt has kept them.
bool recall_from_first_attempt(const std::string& name, const std::function<void(std::string_view)>& take);
std::optional<std::string> recall_from_first_attempt(const std::string& name);

}  // namespace rondo::launch
