#include "app_api/job/check_sandbox.hpp"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <cstdio>
#include <iostream>

namespace rondo::job {
namespace {

void flush_streams() {
  std::cout.flush();
  std::fflush(nullptr);
}

}  // namespace

void forbid_writing_files() {
  landlock_ruleset_attr forbidden{};
  forbidden.handled_access_fs = LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_REMOVE_DIR |
                                LANDLOCK_ACCESS_FS_REMOVE_FILE | LANDLOCK_ACCESS_FS_MAKE_DIR |
                                LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_MAKE_SYM;
  const Descriptor rules(static_cast<int>(syscall(SYS_landlock_create_ruleset, &forbidden, sizeof forbidden, 0)));
  if (!rules) return;
  // Threading libraries and the drivers of GPUs write there.
  for (const char* path : {"/dev", "/proc"}) {
    const Descriptor folder(open(path, O_PATH | O_CLOEXEC));
    const landlock_path_beneath_attr exception{forbidden.handled_access_fs, folder.get()};
    syscall(SYS_landlock_add_rule, rules.get(), LANDLOCK_RULE_PATH_BENEATH, &exception, 0);
  }
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  syscall(SYS_landlock_restrict_self, rules.get(), 0);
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
