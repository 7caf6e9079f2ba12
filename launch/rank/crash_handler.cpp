#include "launch/rank/crash_handler.hpp"

#include <dlfcn.h>
#include <ucontext.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "launch/report/stack_frame.hpp"

#include RONDO_BACKTRACE_HEADER

namespace rondo::launch {
namespace {

/// This is enough for libbacktrace to read debugging information. Pages that are never touched cost nothing.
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

/// Walks the stack with libbacktrace, which sees inlined calls and never uses malloc, so a ruined heap cannot stop it.
class StackWalk {
 public:
  StackWalk(SharedRankStatus& status, std::uintptr_t fault) : status_(status), fault_(fault) {
    const auto ignore_error = [](void*, const char*, int) {};
    const auto on_frame = [](void* self, std::uintptr_t address, const char* file, int line, const char* function) {
      return static_cast<StackWalk*>(self)->add(address, file, line, function) ? 0 : 1;
    };
    if (backtrace_state* state = backtrace_create_state(nullptr, 0, ignore_error, nullptr)) {
      backtrace_full(state, 0, on_frame, ignore_error, this);
    }
  }

 private:
  /// Returns whether the walk should go on.
  bool add(std::uintptr_t address, const char* file, int line, const char* function) {
    reached_fault_ |= address == fault_;
    if (!reached_fault_) return true;  // These frames are the handler's own.

    if (file == nullptr) {
      Dl_info object{};
      if (dladdr(reinterpret_cast<void*>(address), &object) == 0) return true;  // NOLINT(performance-no-int-to-ptr)
      file = object.dli_fname;
      function = object.dli_sname;
      line = 0;
    }
    const std::string_view name = function != nullptr ? function : "";

    const std::size_t depth = status_.depth;
    if (depth > 0 && is_in_standard_library(file)) return true;
    if (depth > 0 && line > 0 && status_.frames[depth - 1].line == line &&
        status_.frames[depth - 1].file.view() == file) {
      return ++status_.frames[depth - 1].repeats < max_repeats;
    }
    StackFrame& frame = status_.frames[depth];
    frame.function.assign(name);
    frame.file.assign(file);
    frame.line = line;
    return ++status_.depth < status_.frames.size() && name != "main";
  }

  /// Bounds the time spent on an endless recursion.
  static constexpr int max_repeats = 1'000'000;

  SharedRankStatus& status_;
  std::uintptr_t fault_;
  bool reached_fault_ = false;
};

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
    StackWalk(self.status_, registers.instruction);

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
