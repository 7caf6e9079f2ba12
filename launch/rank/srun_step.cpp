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
#include "launch/hosts/slurm_task.hpp"
#include "launch/os/environment.hpp"
#include "launch/os/local_socket.hpp"
#include "launch/rank/pmi.hpp"
#include "launch/rank/self_launch.hpp"
#include "launch/report/console.hpp"

namespace rondo::launch {
namespace {

int slurm_number(const char* name) { return leading_number(variable_or(name)); }

/// Gives the node's other tasks its memory, and returns the links to them, by task.
std::map<int, Descriptor> accept_local_tasks(const Descriptor& listener, int count, const comm::NodeMemory& node) {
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
/// waiting, and later the last one does, in case the first is missing.
std::string share_with_all_tasks(int task, std::string_view text) {
  std::jthread reminder;
  if (task == 0 || task == slurm_number("SLURM_STEP_NUM_TASKS") - 1) {
    reminder = std::jthread([task](const std::stop_token& done) {
      const std::chrono::seconds timeout(task == 0 ? 10 : 20);
      std::mutex mutex;
      std::unique_lock lock(mutex);
      if (std::condition_variable_any().wait_for(lock, done, timeout, [&] { return done.stop_requested(); })) return;
      Console().report(
          fmt::format("some task of srun has not initialised Rondo after {} s, and rank {} is still waiting\n"
                      "  If srun has named a task that failed, cancel the step; `srun -K` does so by itself.",
                      timeout.count(), task));
    });
  }
  return share_through_pmi(text);
}

}  // namespace

std::optional<SrunTask> join_srun_step() {
  // A program that a rank starts inherits the variables of a step that is not its own.
  const int tasks = tasks_of_own_step();
  if (tasks <= 1 || std::getenv("RONDO_RANK") != nullptr) return std::nullopt;
  if (!step_has_pmi()) {
    throw InputError(
        fmt::format("these {0} tasks of srun cannot find each other without PMI; use `srun --mpi=pmi2 -n {0} "
                    "{1}`, or `rondo run {1}` inside salloc or sbatch",
                    tasks, program_invocation_name));
  }
  const int task = slurm_number("SLURM_PROCID");
  const int nodes = slurm_number("SLURM_STEP_NUM_NODES");
  const int node = slurm_number("SLURM_NODEID");
  const int local_task = slurm_number("SLURM_LOCALID");
  const int cores = std::max(1, slurm_number("SLURM_CPUS_PER_TASK"));
  const std::string socket_name =
      fmt::format("rondo-step-{}.{}.{}", variable_or("SLURM_JOB_ID"), variable_or("SLURM_STEP_ID"), node);

  // Sharing the launcher's contact is also a barrier, after which every node's first task is listening.
  const Descriptor listener = local_task == 0 ? listen_locally(socket_name) : Descriptor();
  StartedLauncher launcher = task == 0 ? start_launcher(nodes, false) : StartedLauncher();
  std::istringstream shared(
      share_with_all_tasks(task, fmt::format("{} {} {}", launcher.status, node, launcher.contact)));
  int launcher_node = 0;
  std::string contact;
  std::getline(shared >> launcher.status >> launcher_node >> std::ws, contact);
  if (launcher.status != 0) exit_quietly(launcher.status);
  if (local_task != 0) {
    Descriptor link = connect_locally(socket_name);
    send_all(link.get(), {reinterpret_cast<const char*>(&task), sizeof task});
    Descriptor memory = receive_descriptor(link);
    return SrunTask{std::move(link), std::move(memory), cores};
  }

  // SLURM_GTIDS lists this node's tasks, so it has a comma for each of the others.
  comm::NodeMemory memory;
  std::map<int, Descriptor> links =
      accept_local_tasks(listener, std::ranges::count(variable_or("SLURM_GTIDS"), ','), memory);
  DescriptorPair own = make_socket_pair();
  links[task] = std::move(own.writer);
  std::map<int, int> numbers;
  for (const auto& [rank, link] : links) {
    memory.add_process(static_cast<comm::ProcessId>(rank));
    numbers[rank] = link.get();
  }

  if (task != 0) {
    DescriptorPair input = make_socket_pair();
    send_all(input.writer.get(), contact + '\n');
    launcher.link = std::move(input.reader);
  }
  start_agent((node - launcher_node + nodes) % nodes, launcher.link, memory.descriptor(), numbers);
  return SrunTask{std::move(own.reader),
                  Descriptor(checked(fcntl(memory.descriptor(), F_DUPFD_CLOEXEC, 0), "keep the node's memory")), cores};
}

}  // namespace rondo::launch
