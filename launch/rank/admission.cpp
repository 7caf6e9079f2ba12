#include "launch/rank/admission.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <cstdio>
#include <cstdlib>
#include <sstream>

#include "launch/rank/founding.hpp"
#include "launch/rank/srun_step.hpp"
#include "launch/rank_status.hpp"
#include "launch/rank_variables.hpp"
#include "topology/hardware.hpp"

namespace rondo::launch {
namespace {

Welcome greet(AgentLink& link) {
  link.tell(Hello{std::string(version), topology::host_name(), getpid()});
  for (;;) {
    if (const std::optional<ToRank> message = link.next()) {
      if (const auto* dismissal = std::get_if<Dismissal>(&*message)) leave_quietly(dismissal->status);
      return std::get<Welcome>(*message);
    }
    if (!link.read())
      throw Error(fmt::format("the agent on {} ended before it had admitted this rank", topology::host_name()));
  }
}

Admission admit_through(Descriptor link, Descriptor memory, bool self_started) {
  // Standard output is a pipe, where whole blocks would be held back, and lost if the job were stopped. The buffer is
  // there because the C library heeds the new mode of a stream already in use only if it is given one.
  static std::array<char, BUFSIZ> line_buffer;
  std::setvbuf(stdout, line_buffer.data(), _IOLBF, line_buffer.size());

  auto agent = std::make_unique<AgentLink>(std::move(link));
  Welcome welcome = greet(*agent);
  return {std::make_shared<comm::NodeMemory>(std::move(memory)), std::move(agent), self_started, std::move(welcome)};
}

Admission join_agent(const std::string& descriptors) {
  int link = -1;
  int memory = -1;
  std::istringstream(descriptors) >> link >> memory;
  // A program that this one starts is no rank of the job.
  unsetenv(agent_variable);
  if (fcntl(link, F_SETFD, FD_CLOEXEC) != 0 || fcntl(memory, F_SETFD, FD_CLOEXEC) != 0) {
    throw Error(fmt::format("the descriptors in {}=\"{}\" are closed; a script that starts a rank must leave them open",
                            agent_variable, descriptors));
  }
  return admit_through(Descriptor(link), Descriptor(memory), false);
}

Admission join_step(const SrunStep& step) {
  auto [link, memory] = step.find_agent();
  Admission admission = admit_through(std::move(link), std::move(memory), true);
  admission.welcome.cores = step.cpus_per_task;
  export_identity(admission.welcome);
  return admission;
}

Admission stay_alone() {
  const topology::Machine machine = topology::Hardware().machine();
  const auto node = std::make_shared<comm::NodeMemory>();
  node->enrol(comm::ProcessId{0});
  node->load().live_ranks = 1;
  node->load().usable_cpus = static_cast<int>(topology::cpus_of(machine.cores).size());
  return {.node = node,
          .welcome = {.cohort = {.slots = machine.slots()},
                      .cores = machine.slots(),
                      .status = node->allocate(sizeof(RankStatus)),
                      .crash_latch = node->allocate(sizeof(CrashLatch))}};
}

}  // namespace

Admission join_job() {
  if (const char* descriptors = std::getenv(agent_variable)) return join_agent(descriptors);
  if (const std::optional<SrunStep> step = SrunStep::find()) return join_step(*step);
  return stay_alone();
}

std::unique_ptr<AgentLink> start_own_agent(const comm::NodeMemory& node) {
  const Lead lead = start_lead(1, true);
  if (lead.status != 0) leave_quietly(lead.status);
  Ends link = make_socket_pair();
  start_agent(0, lead.link, node.descriptor(), {{0, link.writer.get()}});
  link.writer = {};
  auto agent = std::make_unique<AgentLink>(std::move(link.reader));
  greet(*agent);
  return agent;
}

}  // namespace rondo::launch
