#pragma once

#include <string>
#include <string_view>

/// The process management interfaces, through which the tasks of a plain `srun` step find one another.
namespace rondo::launch {

/// Whether the step was started with `--mpi=pmi2` or `--mpi=pmix`.
bool step_has_pmi();

/// Gives every task the text that task 0 passed. Each task calls it once.
std::string share_through_pmi(std::string_view text_of_task_0);

/// The same for a step with PMIx. Only this function loads libpmix, and it throws if the build or the host lacks that.
std::string share_through_pmix(std::string_view text_of_task_0);

}  // namespace rondo::launch
