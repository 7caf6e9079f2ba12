#include <fmt/format.h>

#include "launch/command/verbs.hpp"
#include "launch/status/status_client.hpp"

namespace rondo::launch::verbs {
namespace {

std::vector<LiveJob> chosen_jobs(const CommandLine& line) {
  if (line.operands.size() > 1) throw InputError("command line: name one job, or none to list them all");
  std::vector<LiveJob> jobs = find_live_jobs();
  if (!line.operands.empty())
    std::erase_if(jobs, [&](const LiveJob& each) { return std::to_string(each.job) != line.operands[0]; });
  return jobs;
}

}  // namespace

int status(const CommandLine& line) {
  const std::vector<LiveJob> jobs = chosen_jobs(line);
  const bool json = line.given.contains("json");
  if (line.given.contains("stacks") && jobs.size() > 1 && !json)
    throw InputError("command line: you have several jobs, so name one for --stacks; `rondo status` lists them");

  int exit_code = 0;
  std::vector<JobStatus> answers;
  for (const LiveJob& job : jobs) {
    try {
      if (auto answer =
              request_status(job, line.given.contains("stacks") ? StatusRequest::with_stacks : StatusRequest::plain))
        answers.push_back(std::move(*answer));
    } catch (const Error& error) {
      Console().report(error.what());
      exit_code = exit_status::failure;
    }
  }

  if (answers.empty() && exit_code == 0 && !line.operands.empty()) {
    throw Error(fmt::format("you have no job {} on {}; ask on the host where its launcher runs", line.operands[0],
                            topology::host_name()));
  }
  if (json) {
    fmt::print("{}\n", as_json(answers));
  } else if (!answers.empty()) {
    fmt::print("{}", answers.size() == 1 ? describe(answers[0]) + '\n' : list(answers));
  } else if (exit_code == 0) {
    fmt::print("You have no job whose launcher runs on {}.\n", topology::host_name());
  }
  return exit_code;
}

}  // namespace rondo::launch::verbs
