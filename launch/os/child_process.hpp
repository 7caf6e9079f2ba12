#pragma once

#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <span>
#include <string>
#include <vector>

#include "topology/base/descriptor.hpp"

namespace rondo::launch {

/// The words of a command as exec takes them. They point into `command`.
inline std::vector<char*> argv_of(std::span<const std::string> command) {
  std::vector<char*> argv(command.size() + 1);
  for (std::size_t i = 0; i < command.size(); ++i) argv[i] = const_cast<char*>(command[i].c_str());
  return argv;
}

/// Starts a command in a process group of its own, where Ctrl-C does not reach it. It reads `input`, and keeps the
/// `inherited` descriptors. Returns its pid, or -1 with `errno` set.
inline pid_t spawn_in_own_group(std::span<const std::string> command, int input, std::span<const int> inherited = {}) {
  const Descriptor spare(fcntl(input, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  if (!spare) return -1;
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, spare.get(), STDIN_FILENO);
  // A copy stays open across exec. Before glibc 2.29, that does not hold for a descriptor that is copied onto itself.
  for (const int descriptor : inherited) {
    posix_spawn_file_actions_adddup2(&files, descriptor, spare.get());
    posix_spawn_file_actions_adddup2(&files, spare.get(), descriptor);
  }
  posix_spawn_file_actions_addclose(&files, spare.get());
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  pid_t pid = 0;
  const int error = posix_spawnp(&pid, command[0].c_str(), &files, &attributes, argv_of(command).data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  errno = error;
  return error == 0 ? pid : -1;
}

/// As fork, but the child calls `detach` before any signal can reach it, and has all signals at their default.
inline pid_t fork_with_default_signals(auto detach) {
  // Until the child has dropped the parent's handlers, they would report its signals to the parent.
  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  const pid_t pid = fork();
  const int fork_error = errno;
  if (pid == 0) {
    detach();
    for (int signal = 1; signal < NSIG; ++signal) std::signal(signal, SIG_DFL);
    sigemptyset(&previous);
  }
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  errno = fork_error;
  return pid;
}

}  // namespace rondo::launch
