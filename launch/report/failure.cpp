#include "launch/report/failure.hpp"

#include <boost/core/demangle.hpp>
#include <cxxabi.h>

#include <array>
#include <utility>

#include "launch/report/console.hpp"

namespace rondo::launch {

Failure failure_from(const std::exception& error) {
  if (const auto* stop = dynamic_cast<const PlannedStop*>(&error)) return {stop->status, stop->what()};
  const bool bad_input = dynamic_cast<const InputError*>(&error) != nullptr;
  return {bad_input ? exit_status::bad_input : exit_status::failure, error.what()};
}

int report_alone(const std::exception& error) {
  const Failure failure = failure_from(error);
  Console().report(failure.report);
  return failure.status;
}

std::string describe_current_exception() {
  std::string text = "an uncaught exception, " + boost::core::demangle(abi::__cxa_current_exception_type()->name());
  try {
    throw;
  } catch (const std::bad_alloc&) {
    return text + ": the rank is out of memory";
  } catch (const std::exception& error) {
    return text + ": " + error.what();
  } catch (...) {
    return text;
  }
}

std::string signal_name(int signal) {
#define RONDO_SIGNAL(name) \
  std::pair { name, #name }
  // clang-format off
  constexpr std::array<std::pair<int, const char*>, 31> names = {
      RONDO_SIGNAL(SIGHUP), RONDO_SIGNAL(SIGINT), RONDO_SIGNAL(SIGQUIT), RONDO_SIGNAL(SIGILL), RONDO_SIGNAL(SIGTRAP),
      RONDO_SIGNAL(SIGABRT), RONDO_SIGNAL(SIGBUS), RONDO_SIGNAL(SIGFPE), RONDO_SIGNAL(SIGKILL), RONDO_SIGNAL(SIGUSR1),
      RONDO_SIGNAL(SIGSEGV), RONDO_SIGNAL(SIGUSR2), RONDO_SIGNAL(SIGPIPE), RONDO_SIGNAL(SIGALRM), RONDO_SIGNAL(SIGTERM),
      RONDO_SIGNAL(SIGSTKFLT), RONDO_SIGNAL(SIGCHLD), RONDO_SIGNAL(SIGCONT), RONDO_SIGNAL(SIGSTOP),
      RONDO_SIGNAL(SIGTSTP), RONDO_SIGNAL(SIGTTIN), RONDO_SIGNAL(SIGTTOU), RONDO_SIGNAL(SIGURG), RONDO_SIGNAL(SIGXCPU),
      RONDO_SIGNAL(SIGXFSZ), RONDO_SIGNAL(SIGVTALRM), RONDO_SIGNAL(SIGPROF), RONDO_SIGNAL(SIGWINCH),
      RONDO_SIGNAL(SIGPOLL), RONDO_SIGNAL(SIGPWR), RONDO_SIGNAL(SIGSYS)};
  // clang-format on
#undef RONDO_SIGNAL
  for (const auto& [number, name] : names) {
    if (number == signal) return name;
  }
  return "signal " + std::to_string(signal);
}

}  // namespace rondo::launch
