// The verbs that ranks run for themselves if `rondo run` did not start them: see rank/founding.hpp.

#include <fcntl.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>

#include "launch/agent/agent.hpp"
#include "launch/command/job_request.hpp"
#include "launch/command/verbs.hpp"
#include "launch/hosts/host_list.hpp"
#include "launch/launcher/launcher.hpp"
#include "launch/remote/launcher_contact.hpp"

namespace rondo::launch::verbs {
namespace {

Descriptor take_standard_input() {
  Descriptor link(checked(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), "take the link"));
  // The other end must notice when the link closes.
  const Descriptor nothing(checked(open("/dev/null", O_RDONLY | O_CLOEXEC), "open /dev/null"));
  dup2(nothing.get(), STDIN_FILENO);
  return link;
}

/// The hosts of the step of srun, in the order of their agents' numbers: from this one on, and round.
std::vector<Host> hosts_of_step(int nodes) {
  const char* list = std::getenv("SLURM_STEP_NODELIST");
  const char* here = std::getenv("SLURM_NODEID");
  std::vector<Host> hosts = list != nullptr ? parse_host_list(list, "SLURM_STEP_NODELIST") : std::vector<Host>();
  hosts.resize(nodes, {"another node"});
  std::ranges::rotate(hosts, hosts.begin() + std::clamp(here != nullptr ? std::atoi(here) : 0, 0, nodes));
  return hosts;
}

}  // namespace

int lead(const CommandLine& line) {
  if (line.operands.size() < 2) throw InputError("this verb is for a rank that was started without `rondo run`");
  Descriptor ticket(std::stoi(line.operands[1]));
  // The program's own command follows, and may name a deck.
  CommandLine program = line;
  program.operands.erase(program.operands.begin(), program.operands.begin() + 2);
  Options options = JobRequest(program).options;
  if (line.operands[0] != "lone") {
    return run_adopted_job(program.operands, hosts_of_step(std::stoi(line.operands[0])), take_standard_input(),
                           std::move(ticket), {{}, Scheduler::slurm}, options);
  }
  // The program has been running with the defaults, and its children must agree with it.
  options.comm.transports = {};
  return run_adopted_job(program.operands, {{topology::host_name()}}, take_standard_input(), std::move(ticket),
                         find_cluster(options), options);
}

int adopt(const CommandLine& line) {
  AdoptedRanks adopted(std::span(line.operands).subspan(std::min<std::size_t>(1, line.operands.size())));
  const int node = std::stoi(line.operands[0]);
  std::string ticket;
  if (node != 0) std::getline(std::cin, ticket);
  run_agent(node == 0 ? take_standard_input() : call_launcher(ticket, node), std::move(adopted));
  return 0;
}

}  // namespace rondo::launch::verbs
