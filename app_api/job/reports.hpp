#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include <rondo/grid.hpp>
#include <rondo/key.hpp>

#include "app_api/timing/phase_timer.hpp"

// What a simulation tells its user, as text.

namespace rondo::job {

struct GroupMemory {
  std::string name;
  MemoryEstimate estimate;
};

std::string help_text(std::string_view program, std::span<const AnyKey> keys);

std::string check_report(std::string_view deck, int ranks, const std::filesystem::path& results,
                         std::span<const GroupMemory> memory);

/// What the grid's numbering saves, given the node of each rank.
std::string halo_report(const GridSpec& spec, std::span<const int> nodes);

std::string progress_line(std::int64_t step, std::int64_t last_step, double steps_per_second);

std::string phases_table(std::span<const PhaseTime> phases);

std::string closing_summary(std::int64_t steps, int ranks, const std::filesystem::path& results,
                            std::span<const PhaseTime> phases);

}  // namespace rondo::job
