#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "launch/os/environment.hpp"
#include "launch/os/files.hpp"

namespace rondo::launch {

/// The text is empty if the process has ended, is hidden, or is outside this container.
inline std::string file_of_process(int pid, std::string_view name) {
  return read_file(fmt::format("/proc/{}/{}", pid, name)).value_or("");
}

/// Returns 0, which is no process, if the parent cannot be seen.
inline int parent_of(int pid) {
  const std::string status = file_of_process(pid, "status");
  constexpr std::string_view label = "\nPPid:\t";
  const std::size_t at = status.find(label);
  return at == std::string::npos ? 0 : leading_number(status.substr(at + label.size()));
}

/// Whether a process was started with the values that this one has. A variable that is unset here is not compared.
inline bool was_started_with_own(int pid, std::span<const char* const> variables) {
  const std::string settings = '\0' + file_of_process(pid, "environ");
  return settings.size() > 1 && std::ranges::all_of(variables, [&](const char* name) {
           const char* value = std::getenv(name);
           return value == nullptr ||
                  settings.find(fmt::format("{0}{1}={2}{0}", '\0', name, value)) != std::string::npos;
         });
}

}  // namespace rondo::launch
