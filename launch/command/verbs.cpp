#include "launch/command/verbs.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>

#include "launch/agent/agent.hpp"
#include "launch/command/job_request.hpp"
#include "launch/launcher/launcher.hpp"
#include "topology/hardware.hpp"

namespace rondo::launch::verbs {
namespace {

/// The domains in which these cores lie, as "0-1".
std::string list_domains(std::span<const topology::Core> cores, int topology::Core::* level) {
  std::vector<int> domains(cores.size());
  std::ranges::transform(cores, domains.begin(), level);
  std::ranges::sort(domains);
  domains.erase(std::unique(domains.begin(), domains.end()), domains.end());
  return topology::format_ranges(domains);
}

}  // namespace

int run(const CommandLine& line) {
  const JobRequest job(line);
  if (job.command.empty()) throw InputError("command line: name a program or a deck to run");
  return run_job(job.command, job.options);
}

int check(const CommandLine& line) {
  JobRequest job(line);
  if (job.command.size() < 2) throw InputError("command line: name a deck to check");
  const int ranks = job.options.ranks_on(topology::Hardware().machine().slots());
  job.command.insert(job.command.begin() + 1, {"--check", "--ranks", std::to_string(ranks)});
  job.options.ranks = 1;
  job.options.placement = {.bind_to = topology::BindTo::none};
  return run_job(job.command, job.options);
}

int plan(const CommandLine& line) {
  const Options options = JobRequest(line).options;
  const topology::Machine machine = topology::Hardware().machine();
  const std::string host = topology::host_name();
  const int ranks = options.ranks_on(machine.slots());
  const std::vector<topology::Seat> seats = topology::place(machine, ranks, options.placement);

  fmt::print("{}: {} cores, CPUs {}", host, machine.cores.size(),
             topology::format_ranges(topology::cpus_of(machine.cores)));
  if (machine.quota) fmt::print(", a quota of {:g} cores", *machine.quota);
  if (ranks * std::int64_t{seats[0].threads} > machine.slots()) fmt::print(", oversubscribed");

  constexpr std::string_view row = "{:>4}  {:<{}}  {:>7}  {:>7}  {:>4}  {:>4}  {}\n";
  const std::size_t width = std::max<std::size_t>(host.size(), 4);
  fmt::print("\n");
  fmt::print(row, "rank", "host", width, "threads", "package", "numa", "l3", "cpus");
  for (int rank = 0; const topology::Seat& seat : seats) {
    const bool bound = !seat.allowed.empty();
    const std::vector<topology::Core>& cores = bound ? seat.allowed : machine.cores;
    fmt::print(row, rank++, host, width, seat.threads, list_domains(cores, &topology::Core::package),
               list_domains(cores, &topology::Core::numa), list_domains(cores, &topology::Core::l3),
               bound ? topology::format_ranges(topology::cpus_of(cores)) : "unbound");
  }
  return 0;
}

int agent(const CommandLine& /*line*/) {
  if (struct stat input = {}; fstat(STDIN_FILENO, &input) != 0 || !S_ISSOCK(input.st_mode)) {
    throw InputError("the agent is started by `rondo run`, with a socket as its standard input");
  }
  run_agent(Descriptor(checked(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), "take the link to the launcher")));
  return 0;
}

}  // namespace rondo::launch::verbs
