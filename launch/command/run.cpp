// `rondo run` and `rondo mpiexec`.

#include <algorithm>

#include "launch/command/job_request.hpp"
#include "launch/command/verbs.hpp"
#include "launch/launcher/launcher.hpp"

namespace rondo::launch::verbs {

int run(const CommandLine& line) {
  const JobRequest job(line);
  if (job.command.empty()) throw InputError("command line: name a program or a deck to run");
  return run_with_retries(job.command, job.options, line.typed);
}

/// An MPI program's input file is its own, however much it looks like a deck.
int mpiexec(const CommandLine& line) {
  if (line.operands.empty()) throw InputError("command line: name a program to run");
  if (std::ranges::count(line.operands, ":") > 0) {
    throw InputError(
        "command line: a job cannot start several programs with `:`; start a script that chooses one by $RONDO_RANK");
  }
  CommandLine program_alone = line;
  program_alone.operands.resize(1);
  JobRequest job(program_alone);
  job.command.insert(job.command.end(), line.operands.begin() + 1, line.operands.end());
  return run_with_retries(job.command, job.options, line.typed);
}

}  // namespace rondo::launch::verbs
