// The verbs that users never type. The launcher runs `agent` and `remote-agent`. Ranks that `rondo run` did not start
// run `lead` and `adopt`: see rank/self_launch.hpp.

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <iostream>

#include "launch/agent/agent.hpp"
#include "launch/command/job_request.hpp"
#include "launch/command/verbs.hpp"
#include "launch/launcher/launcher.hpp"
#include "launch/os/environment.hpp"
#include "launch/remote/launcher_contact.hpp"

namespace rondo::launch::verbs {
namespace {

Descriptor link_from_standard_input() {
  Descriptor link(checked(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), "take the link"));
  // No second descriptor of the link may stay open, or the other end would not notice when it is closed.
  const Descriptor nothing(checked(open("/dev/null", O_RDONLY | O_CLOEXEC), "open /dev/null"));
  dup2(nothing.get(), STDIN_FILENO);
  return link;
}

/// Connects to the launcher whose `LauncherContact` is on the standard input.
Descriptor link_over_network(int agent_id) {
  std::string contact;
  std::getline(std::cin, contact);
  return connect_to_launcher(contact, agent_id);
}

Descriptor inherited_descriptor(const std::string& word) {
  Descriptor descriptor(std::stoi(word));
  checked(fcntl(descriptor.get(), F_SETFD, FD_CLOEXEC), "take over descriptor " + word);
  return descriptor;
}

/// The hosts of the step of srun in the order of their agents' numbers, which starts at this host and wraps around.
std::vector<Host> hosts_of_step(int count) {
  const std::string list = variable_or("SLURM_STEP_NODELIST");
  std::vector<Host> hosts = list.empty() ? std::vector<Host>() : parse_host_list(list, "SLURM_STEP_NODELIST");
  hosts.resize(count, {"another node"});
  std::ranges::rotate(hosts, hosts.begin() + std::clamp(leading_number(variable_or("SLURM_NODEID")), 0, count));
  return hosts;
}

constexpr const char* only_for_ranks = "this verb is for a rank that was started without `rondo run`";

}  // namespace

int agent(const CommandLine& /*line*/) {
  if (struct stat input = {}; fstat(STDIN_FILENO, &input) != 0 || !S_ISSOCK(input.st_mode)) {
    throw InputError("the agent is started by `rondo run`, with a socket as its standard input");
  }
  run_agent(link_from_standard_input());
  return 0;
}

int remote_agent(const CommandLine& line) {
  const int agent_id = line.operands.size() == 1 ? leading_number(line.operands[0], -1) : -1;
  if (agent_id < 0) throw InputError("the agent is started by `rondo run`, with the number of its node");
  run_agent(link_over_network(agent_id));
  return 0;
}

/// The operands are "lone" or the number of hosts, a socket for the contact, and the program's command, which may name
/// a deck.
int lead(const CommandLine& line) {
  if (line.operands.size() < 2) throw InputError(only_for_ranks);
  Descriptor contact_socket(std::stoi(line.operands[1]));
  CommandLine program = line;
  program.operands.erase(program.operands.begin(), program.operands.begin() + 2);
  program.has_literal_operands = true;
  Options options = JobRequest(program).options;
  const bool is_lone = line.operands[0] == "lone";
  // A lone program has been running with the default transports, and its children must agree with it.
  if (is_lone) options.comm.transports = {};
  const Cluster cluster = is_lone ? find_cluster(options) : Cluster{{}, Scheduler::slurm};
  const auto hosts = is_lone ? std::vector(1, Host{topology::host_name()}) : hosts_of_step(std::stoi(line.operands[0]));
  return run_adopted_job(program.operands, hosts, link_from_standard_input(), std::move(contact_socket), cluster,
                         options)
      .status();
}

/// The operands are "AGENT MEMORY RANK LINK RANK LINK ...", where MEMORY and each LINK are inherited descriptors.
int adopt(const CommandLine& line) {
  const std::vector<std::string>& words = line.operands;
  if (words.empty() || words.size() % 2 != 0) throw InputError(only_for_ranks);
  AdoptedRanks adopted{inherited_descriptor(words[1])};
  for (std::size_t i = 2; i < words.size(); i += 2)
    adopted.links[std::stoi(words[i])] = inherited_descriptor(words[i + 1]);
  const int agent_id = std::stoi(words[0]);
  run_agent(agent_id == 0 ? link_from_standard_input() : link_over_network(agent_id), std::move(adopted));
  return 0;
}

}  // namespace rondo::launch::verbs
