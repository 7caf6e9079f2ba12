#pragma once

#include <sys/types.h>
#include <unistd.h>

#include <bitset>
#include <csignal>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "launch/os/environment.hpp"

namespace rondo::launch {

/// What the kernel says of a process. All members are zero if the process is gone.
struct ProcessFacts {
  explicit ProcessFacts(pid_t pid) {
    std::ifstream status("/proc/" + std::to_string(pid) + "/status");
    for (std::string label, line; std::getline(status >> label, line);) {
      if (label == "State:") state = line.at(1);
      if (label == "RssAnon:" || label == "RssFile:") unshared_bytes += 1024 * std::stoll(line);
      if (label == "SigCgt:") caught = std::stoull(line, nullptr, 16);
      if (label == "SigBlk:") blocked = std::stoull(line, nullptr, 16);
    }
  }

  /// Tells whether the process catches the signal, or blocks it as those do that wait for it.
  bool handles(int signal) const {
    // A process that is forking blocks every signal for a moment, even SIGSEGV. It is not waiting for `signal`.
    return caught[signal - 1] || (blocked[signal - 1] && !blocked[SIGSEGV - 1]);
  }

  /// As in proc_pid_stat(5): T is stopped by a signal, and D is in a wait that nothing interrupts.
  char state = 0;
  /// The resident memory apart from shared memory, where the kernel also counts what it has read of other ranks.
  std::int64_t unshared_bytes = 0;
  std::bitset<64> caught;
  std::bitset<64> blocked;
};

inline std::vector<pid_t> processes_that_handle(int signal, pid_t group) {
  std::vector<pid_t> handlers;
  std::error_code unreadable;
  for (const std::filesystem::path& folder : std::filesystem::directory_iterator("/proc", unreadable)) {
    const pid_t process = leading_number(folder.filename().native());
    if (process > 0 && getpgid(process) == group && ProcessFacts(process).handles(signal)) handlers.push_back(process);
  }
  return handlers;
}

}  // namespace rondo::launch
