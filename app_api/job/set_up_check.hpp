#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "app_api/job/job_state.hpp"
#include "app_api/job/reports.hpp"
#include "app_api/keys/declared_keys.hpp"

namespace rondo::job {

/// Runs the check of each group of keys, and returns what they expect to allocate.
std::vector<GroupMemory> check_key_groups(const std::shared_ptr<const detail::KeyValues>& values,
                                          const DeclaredKeys& declared);

/// Returns the memory that a run needs before its first step.
double bytes_at_start(std::span<const GroupMemory> memory);

/// Runs the program up to its first step, in this process, and throws what a run would. A run that is too large for
/// that is set up on a coarser grid, which shows only some of its faults. Returns a text that says what is left
/// unchecked, if anything is.
std::string check_set_up(Runtime& runtime, Job::State& state, const std::shared_ptr<detail::KeyValues>& values,
                         const DeclaredKeys& declared, std::span<const GroupMemory> memory,
                         const std::function<void(Job&)>& simulate);

}  // namespace rondo::job
