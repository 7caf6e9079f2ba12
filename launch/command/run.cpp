// `rondo run` and `rondo mpiexec`.

#include "launch/command/job_request.hpp"
#include "launch/command/verbs.hpp"
#include "launch/launcher/launcher.hpp"

namespace rondo::launch::verbs {

int run(const CommandLine& line) {
  if (line.operands.empty()) throw InputError("command line: name a program or a deck to run");
  const JobRequest job(line);
  return run_with_retries(job.parts, job.options, line.typed);
}

int mpiexec(const CommandLine& line) {
  if (line.operands.empty()) throw InputError("command line: name a program to run");
  const JobRequest job(line, JobRequest::Syntax::mpirun);
  return run_with_retries(job.parts, job.options, line.typed);
}

}  // namespace rondo::launch::verbs
