#pragma once

#include <optional>
#include <string>
#include <string_view>

/// Launchers other than `rondo run`, such as srun and mpirun, as their variables show them.
namespace rondo::launch {

/// This process as one of the tasks that such a launcher has started.
struct ForeignTask {
  /// As in "srun".
  std::string_view launcher;
  int rank = 0;
  /// Some launchers do not tell how many tasks there are.
  std::optional<int> size;
  int cores = 1;
  /// The launcher's name for this host.
  std::string host;
  /// The command that gives the tasks a PMI which Rondo can use, if there is one.
  std::string_view command_with_pmi;
};

/// Returns nothing for a process that is known to be the only task, that is a rank of `rondo run` or a rank's child, or
/// whose job has only inherited a launcher's variables.
std::optional<ForeignTask> find_foreign_task();

/// Whether this process has a rank's variables only because that rank submitted its job.
bool was_submitted_by_rank();

/// Throws an `InputError` if a launcher has started several copies of this `rondo`.
void refuse_copies_of_rondo();

/// Throws an `InputError` that gives the reason and then the commands which would work.
[[noreturn]] void refuse_tasks(const ForeignTask& task, std::string_view reason);

}  // namespace rondo::launch
