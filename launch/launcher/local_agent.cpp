#include "launch/launcher/local_agent.hpp"

#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <filesystem>

#include "launch/protocol/channel.hpp"

namespace rondo::launch {

LocalAgent::LocalAgent() {
  DescriptorPair link = make_socket_pair();
  std::string program = std::filesystem::read_symlink("/proc/self/exe");
  std::string verb = "agent";
  const std::array<char*, 3> arguments = {program.data(), verb.data(), nullptr};

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, link.writer.get(), STDIN_FILENO);
  // In a process group of its own, it hears of Ctrl-C only from the launcher, and outlives it to clean up.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  const int error = posix_spawn(&pid_, program.c_str(), &files, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);

  errno = error;
  if (error != 0) throw_errno("start the agent " + program);
  link_ = std::move(link.reader);
}

LocalAgent::~LocalAgent() {
  link_ = {};
  TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
}

}  // namespace rondo::launch
