#pragma once

#include <unistd.h>

#include <cerrno>
#include <csignal>

namespace rondo::launch {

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
