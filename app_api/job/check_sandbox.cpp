#include "app_api/job/check_sandbox.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <iostream>

namespace rondo::job {
namespace {

/// Landlock's interface is spelt out, since the headers that build a program may be older than the kernel that runs it.
/// It came with Linux 5.13, and its numbers are the same on all processors that Rondo runs on.
namespace landlock {
enum Call { create_ruleset = 444, add_rule = 445, restrict_self = 446 };
enum Access : std::uint64_t {
  write_file = 1 << 1,
  remove_dir = 1 << 4,
  remove_file = 1 << 5,
  make_dir = 1 << 7,
  make_reg = 1 << 8,
  make_sym = 1 << 12
};
constexpr int rule_path_beneath = 1;
struct [[gnu::packed]] PathBeneath {
  std::uint64_t allowed_access;
  std::int32_t folder;
};
}  // namespace landlock

void flush_streams() {
  std::cout.flush();
  std::fflush(nullptr);
}

}  // namespace

void forbid_writing_files() {
  const std::uint64_t forbidden = landlock::write_file | landlock::remove_dir | landlock::remove_file |
                                  landlock::make_dir | landlock::make_reg | landlock::make_sym;
  const Descriptor rules(static_cast<int>(syscall(landlock::create_ruleset, &forbidden, sizeof forbidden, 0)));
  if (!rules) return;
  // Threading libraries and the drivers of GPUs write there.
  for (const char* path : {"/dev", "/proc"}) {
    const Descriptor folder(open(path, O_PATH | O_CLOEXEC));
    const landlock::PathBeneath exception{forbidden, folder.get()};
    syscall(landlock::add_rule, rules.get(), landlock::rule_path_beneath, &exception, 0);
  }
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  syscall(landlock::restrict_self, rules.get(), 0);
}

MutedStream::MutedStream(int stream) : stream_(stream), original_(fcntl(stream, F_DUPFD_CLOEXEC, 0)) {
  flush_streams();
  const Descriptor nowhere(checked(open("/dev/null", O_WRONLY | O_CLOEXEC), "open /dev/null"));
  dup2(nowhere.get(), stream_);
}

MutedStream::~MutedStream() {
  flush_streams();
  dup2(original_.get(), stream_);
}

}  // namespace rondo::job
