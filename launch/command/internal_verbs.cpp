// The verbs that users never type. The launcher runs `agent` and `remote-agent`. Ranks that `rondo run` did not start
// run `lead` and `adopt`: see rank/self_launch.hpp.

#include <fcntl.h>
#include <sys/stat.h>

#include <iostream>
#include <sstream>

#include "launch/agent/agent.hpp"
#include "launch/command/job_request.hpp"
#include "launch/command/verbs.hpp"
#include "launch/launcher/launcher.hpp"
#include "launch/os/environment.hpp"
#include "launch/os/local_socket.hpp"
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

/// Reads a name from each line, up to the end of the stream.
std::vector<Host> read_hosts(const Descriptor& socket) {
  std::vector<Host> hosts;
  std::istringstream lines(receive_all(socket, "read the job's hosts"));
  for (std::string name; std::getline(lines, name);) hosts.push_back({name});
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

/// The operands are a socket, which brings the hosts and takes the contact, and the program's command, which may name
/// a deck.
int lead(const CommandLine& line) {
  if (line.operands.empty()) throw InputError(only_for_ranks);
  Descriptor contact_socket(std::stoi(line.operands[0]));
  std::vector<Host> hosts = read_hosts(contact_socket);
  CommandLine program = line;
  program.operands.erase(program.operands.begin());
  program.has_literal_operands = true;
  Options options = JobRequest(program).options;
  const bool is_lone = hosts.empty();
  // A lone program has been running with the default transports, and its children must agree with it.
  if (is_lone) options.comm.transports = {};
  // Any foreign launcher fixes the job's hosts, as Slurm does.
  const Cluster cluster = is_lone ? find_cluster(options) : Cluster{{}, Scheduler::slurm};
  if (is_lone) hosts.push_back({topology::host_name()});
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
