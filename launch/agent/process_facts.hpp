#pragma once

#include <sys/types.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

namespace rondo::launch {

/// What the kernel says of a process. All members are zero if the process is gone.
struct ProcessFacts {
  explicit ProcessFacts(pid_t pid) {
    std::string line;
    std::getline(std::ifstream("/proc/" + std::to_string(pid) + "/stat"), line);
    // The second field is the program's name in brackets, and may hold anything.
    std::istringstream fields(line.substr(line.rfind(')') + 1));
    fields >> state;
    std::string skipped;
    for (int field = 4; field < 24; ++field) fields >> skipped;
    fields >> resident_bytes;
    resident_bytes *= getpagesize();
  }

  /// As in proc_pid_stat(5): T is stopped by a signal, and D is in a wait that nothing interrupts.
  char state = 0;
  std::int64_t resident_bytes = 0;
};

/// The processes of a group that catch the signal, or block it as those do that wait for it.
inline std::vector<pid_t> processes_that_handle(int signal, pid_t group) {
  std::vector<pid_t> handlers;
  std::error_code unreadable;
  for (const std::filesystem::path& folder : std::filesystem::directory_iterator("/proc", unreadable)) {
    const pid_t process = std::atoi(folder.filename().c_str());
    if (process <= 0 || getpgid(process) != group) continue;
    std::ifstream status(folder / "status");
    std::uint64_t caught = 0;
    std::uint64_t blocked = 0;
    for (std::string label; status >> label;) {
      if (label == "SigCgt:" || label == "SigBlk:") status >> std::hex >> (label == "SigCgt:" ? caught : blocked);
    }
    // A process that is forking blocks every signal for a moment, even SIGSEGV. It is not waiting for `signal`.
    if ((blocked >> (SIGSEGV - 1) & 1) != 0) blocked = 0;
    if (((caught | blocked) >> (signal - 1) & 1) != 0) handlers.push_back(process);
  }
  return handlers;
}

}  // namespace rondo::launch
