#include "launch/rank/srun_step.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <map>
#include <mutex>
#include <sstream>
#include <thread>

#include "comm/memory/node_memory.hpp"
#include "launch/os/local_socket.hpp"
#include "launch/rank/pmi.hpp"
#include "launch/rank/self_launch.hpp"
#include "launch/report/console.hpp"

namespace rondo::launch {
namespace {

std::string slurm_text(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

int slurm_number(const char* name) { return std::atoi(slurm_text(name).c_str()); }

/// Gives the node's other tasks its memory, and returns the links to them, by task.
std::map<int, Descriptor> meet_local_tasks(const Descriptor& listener, int count, const comm::NodeMemory& node) {
  std::map<int, Descriptor> links;
  while (std::ssize(links) < count) {
    Descriptor link = accept_locally(listener);
    int task = 0;
    if (TEMP_FAILURE_RETRY(recv(link.get(), &task, sizeof task, MSG_WAITALL)) != sizeof task) {
      throw Error("another task of this node ended while joining the job");
    }
    send_descriptor(link, node.descriptor());
    links[task] = std::move(link);
  }
  return links;
}

/// PMI waits for ever for a task that has ended, and cannot say which is missing. So the first task says that it is
/// waiting, and later the last one does, in case the first is the one.
std::string share_with_all_tasks(int task, std::string_view text) {
  std::jthread reminder;
  if (task == 0 || task == slurm_number("SLURM_STEP_NUM_TASKS") - 1) {
    reminder = std::jthread([task](const std::stop_token& done) {
      const std::chrono::seconds patience(task == 0 ? 10 : 20);
      std::mutex mutex;
      std::unique_lock lock(mutex);
      if (std::condition_variable_any().wait_for(lock, done, patience, [&] { return done.stop_requested(); })) return;
      Console().report(
          fmt::format("some task of srun has not initialised Rondo after {} s, and rank {} is still waiting\n"
                      "  If srun has named a task that failed, cancel the step; `srun -K` does so by itself.",
                      patience.count(), task));
    });
  }
  return share_through_pmi(text).value();
}

}  // namespace

std::optional<SrunStep> SrunStep::find() {
  // A program that a rank starts inherits the variables of a step that is not its own.
  const int tasks = slurm_number("SLURM_STEP_NUM_TASKS");
  if (tasks <= 1 || std::getenv("RONDO_RANK") != nullptr) return std::nullopt;
  if (!step_has_pmi()) {
    throw InputError(
        fmt::format("these {0} tasks of srun cannot find each other without PMI; use `srun --mpi=pmi2 -n {0} "
                    "{1}`, or `rondo run {1}` inside salloc or sbatch",
                    tasks, program_invocation_name));
  }
  const int node = slurm_number("SLURM_NODEID");
  return SrunStep{.task = slurm_number("SLURM_PROCID"),
                  .nodes = slurm_number("SLURM_STEP_NUM_NODES"),
                  .node = node,
                  .local_task = slurm_number("SLURM_LOCALID"),
                  .local_tasks = static_cast<int>(std::ranges::count(slurm_text("SLURM_GTIDS"), ',')) + 1,
                  .cpus_per_task = std::max(1, slurm_number("SLURM_CPUS_PER_TASK")),
                  .meeting_place = fmt::format("rondo-step-{}.{}.{}", slurm_text("SLURM_JOB_ID"),
                                               slurm_text("SLURM_STEP_ID"), node)};
}

SrunStep::Agent SrunStep::find_agent() const {
  // Sharing the ticket is also a barrier, after which every node's first task is listening.
  const Descriptor listener = local_task == 0 ? listen_locally(meeting_place) : Descriptor();
  StartedLauncher lead = task == 0 ? start_launcher(nodes, false) : StartedLauncher();
  std::istringstream shared(share_with_all_tasks(task, fmt::format("{} {} {}", lead.status, node, lead.ticket)));
  int leads_node = 0;
  std::string ticket;
  std::getline(shared >> lead.status >> leads_node >> std::ws, ticket);
  if (lead.status != 0) exit_quietly(lead.status);
  if (local_task != 0) {
    Descriptor link = connect_locally(meeting_place);
    send_all(link.get(), {reinterpret_cast<const char*>(&task), sizeof task});
    Descriptor memory = receive_descriptor(link);
    return {std::move(link), std::move(memory)};
  }

  comm::NodeMemory memory;
  std::map<int, Descriptor> links = meet_local_tasks(listener, local_tasks - 1, memory);
  DescriptorPair own = make_socket_pair();
  links[task] = std::move(own.writer);
  std::map<int, int> numbers;
  for (const auto& [rank, link] : links) {
    memory.add_process(static_cast<comm::ProcessId>(rank));
    numbers[rank] = link.get();
  }

  if (task != 0) {
    DescriptorPair input = make_socket_pair();
    send_all(input.writer.get(), ticket + '\n');
    lead.link = std::move(input.reader);
  }
  start_agent((node - leads_node + nodes) % nodes, lead.link, memory.descriptor(), numbers);
  return {std::move(own.reader),
          Descriptor(checked(fcntl(memory.descriptor(), F_DUPFD_CLOEXEC, 0), "keep the node's memory"))};
}

}  // namespace rondo::launch
