#include "launch/agent/rank_process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>

#include "launch/os/child_process.hpp"
#include "launch/os/local_socket.hpp"
#include "launch/protocol/wire.hpp"

namespace rondo::launch {
namespace {

/// Makes a copy of the descriptor that survives exec, above the numbers that shell scripts take for their own.
int pass_on(int descriptor) { return checked(fcntl(descriptor, F_DUPFD, 10), "pass a descriptor to a rank"); }

/// Has the kernel send SIGKILL to this process group when the pipe loses its writer. Unlike PR_SET_PDEATHSIG, this
/// also reaches a program behind a shell.
void kill_group_on_close(int kill_pipe) {
  checked(fcntl(kill_pipe, F_SETOWN, -getpid()), "tie a rank to its agent");
  checked(fcntl(kill_pipe, F_SETSIG, SIGKILL), "tie a rank to its agent");
  checked(fcntl(kill_pipe, F_SETFL, O_ASYNC), "tie a rank to its agent");
  pass_on(kill_pipe);
}

/// Gives each OpenMP thread a core of the rank's own, as far as the user has left that open.
void export_thread_placement(const topology::Binding& binding) {
  const auto user_set = [](const char* name) { return std::getenv(name) != nullptr; };
  if (!user_set("OMP_NUM_THREADS")) export_variable("OMP_NUM_THREADS", binding.threads);
  if (std::ranges::any_of(std::array{"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY"}, user_set))
    return;

  const bool pinned = !binding.own.empty() && binding.own.size() == binding.allowed.size();
  export_variable("OMP_PROC_BIND", pinned ? "close" : "false");
  if (!pinned) return;
  std::vector<std::string> places;
  places.reserve(binding.own.size());
  for (const topology::Core& core : binding.own) places.push_back(fmt::format("{{{}}}", fmt::join(core.cpus, ",")));
  export_variable("OMP_PLACES", fmt::join(places, ","));
}

void enter(const Program& program) {
  if (chdir(program.folder.c_str()) != 0) {
    throw InputError(fmt::format("cannot enter the folder {} on {}: {}; use --ship if the hosts share no file system",
                                 program.folder, topology::host_name(), std::strerror(errno)));
  }
  export_variable("PWD", program.folder);
  for (const std::string& variable : program.variables) putenv(const_cast<char*>(variable.c_str()));
}

}  // namespace

RankProcess start_rank(const Program& program, const RankInfo& identity, const topology::Binding& binding,
                       const topology::Hardware& hardware, const comm::NodeMemory& memory) {
  DescriptorPair kill_pipe = make_pipe();
  DescriptorPair link = make_socket_pair();
  DescriptorPair in =
      identity.rank == 0
          ? make_pipe()
          : DescriptorPair{Descriptor(checked(open("/dev/null", O_RDONLY | O_CLOEXEC), "open /dev/null")), {}};
  DescriptorPair out = make_pipe();
  DescriptorPair err = make_pipe();

  const pid_t pid = checked(fork_with_default_signals(setpgrp), fmt::format("start rank {}", identity.rank));
  if (pid != 0) {
    // Parent and child both set the process group, so that it exists whichever of them runs first.
    setpgid(pid, pid);
    return {pid,
            std::move(kill_pipe.writer),
            std::move(link.reader),
            std::move(in.writer),
            std::move(out.reader),
            std::move(err.reader)};
  }

  if (program.ignores_early_sigusr1) std::signal(SIGUSR1, SIG_IGN);
  try {
    kill_group_on_close(kill_pipe.reader.get());
    dup2(in.reader.get(), STDIN_FILENO);
    dup2(out.writer.get(), STDOUT_FILENO);
    dup2(err.writer.get(), STDERR_FILENO);
    export_variable(agent_variable, fmt::format("{} {}", pass_on(link.writer.get()), pass_on(memory.descriptor())));
    if (!user_chose_thread_count()) unsetenv("OMP_NUM_THREADS");
    enter(program);
    identity.export_to_environment();
    export_thread_placement(binding);
    if (!binding.allowed.empty()) hardware.bind(binding.allowed);
    execvp(program.command[0].c_str(), argv_of(program.command).data());
    throw InputError(
        fmt::format("cannot run {} on {}: {}", program.command[0], topology::host_name(), std::strerror(errno)));
  } catch (const std::exception& error) {
    const Failure failure = failure_from(error);
    const std::string frame = wire::encode(FromRank(failure));
    std::ignore = write(link.writer.get(), frame.data(), frame.size());
    std::_Exit(failure.status);
  }
}

}  // namespace rondo::launch
