#include "launch/scan/process_pool.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <cstdio>

#include "launch/os/child_process.hpp"
#include "launch/report/failure.hpp"

namespace rondo::launch {

ProcessPool::ProcessPool() {
  sigemptyset(&watched_);
  for (const int signal : {SIGCHLD, SIGINT, SIGTERM, SIGQUIT, SIGUSR1, SIGUSR2, SIGTSTP, SIGCONT})
    sigaddset(&watched_, signal);
  // Under nohup, SIGHUP is ignored and must stay so.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) {
    std::signal(SIGHUP, SIG_DFL);
    sigaddset(&watched_, SIGHUP);
  }
  // A parent may have left it ignored, and the children's statuses would then be lost.
  std::signal(SIGCHLD, SIG_DFL);
  pthread_sigmask(SIG_BLOCK, &watched_, &earlier_mask_);
}

ProcessPool::~ProcessPool() {
  for (const auto& [pid, on_end] : children_) kill(pid, SIGTERM);
  for (const auto& [pid, on_end] : children_) waitpid(pid, nullptr, 0);
  pthread_sigmask(SIG_SETMASK, &earlier_mask_, nullptr);
}

void ProcessPool::start(std::span<const std::string> command, const Descriptor& output, OnEnd on_end) {
  const std::vector<char*> arguments = argv_of(command);
  const Descriptor nothing(checked(open("/dev/null", O_RDONLY | O_CLOEXEC), "open /dev/null"));
  const pid_t parent = getpid();
  // Without a session of its own, a child would get Ctrl-C twice, which ends a job with no grace.
  const pid_t pid = checked(fork_with_default_signals(setsid), "start " + command[0]);
  if (pid != 0) {
    children_[pid] = std::move(on_end);
    return;
  }

  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) std::_Exit(exit_status::failure);
  // A request for a checkpoint must not kill a launcher that has yet to handle it.
  std::signal(SIGUSR1, SIG_IGN);
  dup2(nothing.get(), STDIN_FILENO);
  dup2(output.get(), STDOUT_FILENO);
  dup2(output.get(), STDERR_FILENO);
  execv(arguments[0], arguments.data());
  std::perror(arguments[0]);
  std::_Exit(exit_status::bad_input);
}

void ProcessPool::wait_until_fewer_than(std::size_t count) {
  for (const timespec at_once{};;) {
    const bool has_room = children_.size() < count;
    const int signal = sigtimedwait(&watched_, nullptr, has_room ? &at_once : nullptr);
    if (signal < 0 && has_room) return;
    if (signal > 0) signal == SIGCHLD ? reap() : pass_on(signal);
  }
}

void ProcessPool::reap() {
  int status = 0;
  for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
    if (const auto child = children_.extract(pid)) child.mapped()(exit_status::of_process(status));
  }
}

void ProcessPool::pass_on(int signal) {
  for (const auto& [pid, on_end] : children_) kill(pid, signal);
  if (signal == SIGTSTP) {
    raise(SIGSTOP);
  } else if (signal != SIGCONT && signal != SIGUSR1 && stop_signal_ == 0) {
    stop_signal_ = signal;
  }
}

}  // namespace rondo::launch
