#include <charconv>
#include <iostream>

#include "launch/agent/agent.hpp"
#include "launch/command/verbs.hpp"
#include "launch/remote/launcher_contact.hpp"

namespace rondo::launch::verbs {

int remote_agent(const CommandLine& line) {
  int node = -1;
  if (line.operands.size() == 1) {
    const std::string& word = line.operands.front();
    std::from_chars(word.data(), word.data() + word.size(), node);
  }
  if (node < 0) throw InputError("the agent is started by `rondo run`, with the number of its node");
  std::string ticket;
  std::getline(std::cin, ticket);
  run_agent(call_launcher(ticket, node));
  return 0;
}

}  // namespace rondo::launch::verbs
