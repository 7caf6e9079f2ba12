#include "launch/failure.hpp"

#include <cstring>

#include <rondo/error.hpp>

namespace rondo::launch {

Failure failure_from(const std::exception& error) {
  const bool bad_input = dynamic_cast<const InputError*>(&error) != nullptr;
  return {bad_input ? exit_status::bad_input : exit_status::failure, error.what()};
}

std::string signal_name(int signal) {
  const char* name = sigabbrev_np(signal);
  return name != nullptr ? std::string("SIG") + name : "signal " + std::to_string(signal);
}

}  // namespace rondo::launch
