#include "launch/rank/foreign_job.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>
#include <random>
#include <thread>

#include "comm/memory/node_memory.hpp"
#include "launch/os/local_socket.hpp"
#include "launch/protocol/wire.hpp"
#include "launch/rank/pmi.hpp"
#include "launch/rank/self_launch.hpp"
#include "launch/report/console.hpp"

namespace rondo::launch {
namespace {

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
void wait_for_all_tasks(Pmi& pmi, const ForeignTask& task) {
  std::jthread reminder;
  if (task.rank == 0 || task.rank == pmi.size() - 1) {
    reminder = std::jthread([&task](const std::stop_token& done) {
      const std::chrono::seconds timeout(task.rank == 0 ? 10 : 20);
      std::mutex mutex;
      std::unique_lock lock(mutex);
      if (std::condition_variable_any().wait_for(lock, done, timeout, [&] { return done.stop_requested(); })) return;
      Console().report(fmt::format(
          "some task of {0} has not initialised Rondo after {1} s, and rank {2} is still waiting\n"
          "  If {0} has named a task that failed, cancel the job{3}.",
          task.launcher, timeout.count(), task.rank, task.launcher == "srun" ? "; `srun -K` does so by itself" : ""));
    });
  }
  pmi.fence();
}

/// What each task tells task 0.
struct TaskAddress {
  std::string host;
  /// The name of the socket on which it listens, in case it is the first of its host.
  std::string socket;
};

/// What task 0 tells each task about its host.
struct HostGroup {
  int agent_id = 0;
  int first_task = 0;
  int tasks = 0;
  std::string socket_of_first;
};

/// What task 0 tells all.
struct LauncherNews {
  int status = 0;
  std::string contact;
};

std::string address_key(int task) { return fmt::format("rondo-address-{}", task); }
std::string group_key(int task) { return fmt::format("rondo-group-{}", task); }
constexpr const char* launcher_key = "rondo-launcher";

/// Groups the tasks by host and starts the launcher. Only task 0 reads every address, so the work grows with the number
/// of tasks and not with its square. Returns the link to the launcher.
Descriptor organise_job(Pmi& pmi) {
  std::map<std::string, HostGroup> groups;
  std::vector<std::string> hosts;
  std::vector<const HostGroup*> group_of(pmi.size());
  for (int task = 0; task < std::ssize(group_of); ++task) {
    const auto address = wire::from_hex<TaskAddress>(pmi.get(task, address_key(task)));
    const auto [entry, is_new] =
        groups.try_emplace(address.host, HostGroup{static_cast<int>(hosts.size()), task, 0, address.socket});
    if (is_new) hosts.push_back(address.host);
    ++entry->second.tasks;
    group_of[task] = &entry->second;
  }
  for (int task = 0; const HostGroup* group : group_of) pmi.put(group_key(task++), wire::to_hex(*group));
  StartedLauncher launcher = start_launcher(hosts);
  pmi.put(launcher_key, wire::to_hex(LauncherNews{launcher.status, launcher.contact}));
  return std::move(launcher.link);
}

/// `input` is what `start_agent` takes.
MetTask start_agent_of_host(const HostGroup& group, const Descriptor& listener, const Descriptor& input) {
  comm::NodeMemory memory;
  std::map<int, Descriptor> links = accept_local_tasks(listener, group.tasks - 1, memory);
  DescriptorPair own = make_socket_pair();
  links[group.first_task] = std::move(own.writer);
  std::map<int, int> numbers;
  for (const auto& [rank, link] : links) {
    memory.add_process(static_cast<comm::ProcessId>(rank));
    numbers[rank] = link.get();
  }
  start_agent(group.agent_id, input, memory.descriptor(), numbers);
  return {std::move(own.reader),
          Descriptor(checked(fcntl(memory.descriptor(), F_DUPFD_CLOEXEC, 0), "keep the node's memory"))};
}

}  // namespace

std::optional<MetTask> meet_other_tasks(const ForeignTask& task) {
  const std::unique_ptr<Pmi> pmi = connect_to_pmi(task);
  if (pmi->size() == 1) {
    pmi->finalize();
    return std::nullopt;
  }

  const TaskAddress address{task.host, fmt::format("rondo-task-{}-{:x}", getpid(), std::random_device()())};
  const Descriptor listener = listen_locally(address.socket);
  pmi->put(address_key(task.rank), wire::to_hex(address));
  wait_for_all_tasks(*pmi, task);
  Descriptor agent_input = task.rank == 0 ? organise_job(*pmi) : Descriptor();
  pmi->fence();
  const auto launcher = wire::from_hex<LauncherNews>(pmi->get(0, launcher_key));
  const auto group = wire::from_hex<HostGroup>(pmi->get(0, group_key(task.rank)));
  const int part = pmi->part();
  pmi->finalize();
  if (launcher.status != 0) exit_quietly(launcher.status);

  if (task.rank != group.first_task) {
    Descriptor link = connect_locally(group.socket_of_first);
    send_all(link.get(), {reinterpret_cast<const char*>(&task.rank), sizeof task.rank});
    Descriptor memory = receive_descriptor(link);
    return MetTask{std::move(link), std::move(memory), part};
  }
  if (task.rank != 0) {
    DescriptorPair input = make_socket_pair();
    send_all(input.writer.get(), launcher.contact + '\n');
    agent_input = std::move(input.reader);
  }
  MetTask met = start_agent_of_host(group, listener, agent_input);
  met.part = part;
  return met;
}

}  // namespace rondo::launch
