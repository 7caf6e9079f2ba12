#include "launch/rank/self_launch.hpp"

#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <vector>

#include "launch/os/local_socket.hpp"
#include "launch/report/failure.hpp"
#include "topology/machine/machine.hpp"

namespace rondo::launch {
namespace {

/// The one beside this program, or else where this library was built, or else on PATH.
std::string find_rondo() {
  const std::filesystem::path beside = std::filesystem::read_symlink("/proc/self/exe").parent_path() / "rondo";
  for (const std::filesystem::path& file : {beside, std::filesystem::path(RONDO_LAUNCHER)}) {
    if (is_regular_file(file) && access(file.c_str(), X_OK) == 0) return file;
  }
  return "rondo";
}

/// The process outlives this one if need be, and hears of Ctrl-C only by this one's end.
pid_t run_rondo(std::vector<std::string> words, const Descriptor& input, const std::vector<int>& inherited) {
  words.insert(words.begin(), find_rondo());
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, input.get(), STDIN_FILENO);
  // Copying a descriptor onto itself keeps it open across exec.
  for (const int descriptor : inherited) posix_spawn_file_actions_adddup2(&files, descriptor, descriptor);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  pid_t pid = 0;
  const int error = posix_spawnp(&pid, arguments[0], &files, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);

  if (error == 0) return pid;
  throw Error(fmt::format("cannot run {} on {}: {}; put rondo beside the program or on PATH", words[0],
                          topology::host_name(), std::generic_category().message(error)));
}

std::vector<std::string> own_command() {
  std::vector<std::string> words;
  std::ifstream line("/proc/self/cmdline");
  for (std::string word; std::getline(line, word, '\0');) words.push_back(word);
  if (!words.empty()) words[0] = std::filesystem::read_symlink("/proc/self/exe");
  return words;
}

}  // namespace

StartedLauncher start_launcher(int nodes, bool is_lone_program) {
  DescriptorPair link = make_socket_pair();
  DescriptorPair ticket = make_socket_pair();
  // A lone program has been running without the options of its deck, and its children must agree with it.
  std::vector<std::string> words = is_lone_program ? std::vector<std::string>() : own_command();
  words.insert(words.begin(),
               {"lead", is_lone_program ? "lone" : std::to_string(nodes), std::to_string(ticket.writer.get())});
  const pid_t pid = run_rondo(words, link.writer, {ticket.writer.get()});
  ticket.writer = {};

  StartedLauncher lead{std::move(link.reader), ""};
  std::array<char, 1024> bytes{};
  while (const ssize_t count =
             checked(TEMP_FAILURE_RETRY(read(ticket.reader.get(), bytes.data(), bytes.size())), "hear the launcher")) {
    lead.ticket.append(bytes.data(), count);
  }
  if (lead.ticket.ends_with('\n')) {
    lead.ticket.pop_back();
  } else {
    int ending = 0;
    TEMP_FAILURE_RETRY(waitpid(pid, &ending, 0));
    lead.status = WIFSIGNALED(ending) ? exit_status::of_signal(WTERMSIG(ending))
                                      : std::max<int>(WEXITSTATUS(ending), exit_status::failure);
  }
  return lead;
}

void start_agent(int node, const Descriptor& input, int memory, const std::map<int, int>& links) {
  std::vector<std::string> words = {"adopt", std::to_string(node), std::to_string(memory)};
  std::vector<int> inherited = {memory};
  for (const auto& [rank, link] : links) {
    words.insert(words.end(), {std::to_string(rank), std::to_string(link)});
    inherited.push_back(link);
  }
  run_rondo(words, input, inherited);
}

void exit_quietly(int status) {
  std::fflush(stdout);
  std::_Exit(status);
}

}  // namespace rondo::launch
