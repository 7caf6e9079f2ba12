#pragma once

#include <sys/types.h>
#include <unistd.h>

#include <cstdint>
#include <fstream>
#include <sstream>
#include <string>

namespace rondo::launch {

/// What the kernel says of a process. All is zero if it has gone.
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

}  // namespace rondo::launch
