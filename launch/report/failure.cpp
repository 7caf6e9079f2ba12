#include "launch/report/failure.hpp"

#include <boost/core/demangle.hpp>
#include <cxxabi.h>

#include <cstring>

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
  const char* name = sigabbrev_np(signal);
  return name != nullptr ? std::string("SIG") + name : "signal " + std::to_string(signal);
}

}  // namespace rondo::launch
