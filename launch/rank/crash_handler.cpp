#include "launch/rank/crash_handler.hpp"

#include <ucontext.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "launch/rank/stack_trace.hpp"

namespace rondo::launch {
namespace {

/// Pages that are never touched cost nothing.
constexpr std::size_t signal_stack_bytes = 1 << 20;

CrashHandler* installed_handler = nullptr;

struct Registers {
  std::uintptr_t instruction;
  std::uintptr_t stack;
};

Registers registers_of(const ucontext_t& context) {
#if defined(__x86_64__)
  return {static_cast<std::uintptr_t>(context.uc_mcontext.gregs[REG_RIP]),
          static_cast<std::uintptr_t>(context.uc_mcontext.gregs[REG_RSP])};
#elif defined(__aarch64__)
  return {context.uc_mcontext.pc, context.uc_mcontext.sp};
#elif defined(__powerpc64__)
  return {context.uc_mcontext.gp_regs[32], context.uc_mcontext.gp_regs[1]};
#else
#error "name this processor's instruction and stack pointers here"
#endif
}

bool is_stack_overflow(int signal, const siginfo_t& info, const Registers& registers) {
  constexpr std::intptr_t nearby = 1 << 16;
  const auto distance = static_cast<std::intptr_t>(reinterpret_cast<std::uintptr_t>(info.si_addr) - registers.stack);
  return signal == SIGSEGV && info.si_code > 0 && std::abs(distance) < nearby;
}

}  // namespace

CrashHandler::CrashHandler(SharedRankStatus& status, CrashLatch& latch, std::function<void()> on_crash)
    : status_(status),
      latch_(latch),
      on_crash_(std::move(on_crash)),
      pid_(getpid()),
      stack_(std::make_unique_for_overwrite<char[]>(signal_stack_bytes)) {
  installed_handler = this;
  const stack_t stack{.ss_sp = stack_.get(), .ss_flags = 0, .ss_size = signal_stack_bytes};
  sigaltstack(&stack, &previous_stack_);

  struct sigaction action = {};
  action.sa_sigaction = handle;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  // A second fault inside the handler then kills the process, and the frames so far remain.
  for (const int signal : signals) sigaddset(&action.sa_mask, signal);
  for (std::size_t i = 0; i < signals.size(); ++i) sigaction(signals[i], &action, &previous_actions_[i]);
}

CrashHandler::~CrashHandler() {
  for (std::size_t i = 0; i < signals.size(); ++i) sigaction(signals[i], &previous_actions_[i], nullptr);
  sigaltstack(&previous_stack_, nullptr);
  std::set_terminate(previous_termination_);
  installed_handler = nullptr;
}

void CrashHandler::handle_termination() {
  const CrashHandler& self = *installed_handler;
  if (getpid() != self.pid_ || !std::current_exception()) self.previous_termination_();
  self.status_.fatal_exception.assign(describe_current_exception());
  std::abort();
}

void CrashHandler::handle(int signal, siginfo_t* info, void* context) {
  const CrashHandler& self = *installed_handler;
  // A child that the rank has forked shares `status_`, but its crash is not the rank's.
  if (getpid() == self.pid_) {
    // When several ranks or threads crash, only the first records a trace, and its death ends the job.
    while (self.latch_.exchange(true)) pause();
    self.status_.crash_signal = signal;
    const Registers registers = registers_of(*static_cast<ucontext_t*>(context));
    self.status_.stack_overflow = is_stack_overflow(signal, *info, registers);
    record_stack_trace(self.status_, registers.instruction);

    // What follows may take a lock that the crash has left held.
    std::signal(SIGALRM, SIG_DFL);
    alarm(2);
    std::fflush(stdout);
    if (self.on_crash_) self.on_crash_();
  }
  std::signal(signal, SIG_DFL);
  raise(signal);
}

}  // namespace rondo::launch
