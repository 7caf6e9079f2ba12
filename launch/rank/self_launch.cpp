#include "launch/rank/self_launch.hpp"

#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "launch/os/child_process.hpp"
#include "launch/os/environment.hpp"
#include "launch/os/files.hpp"
#include "launch/os/local_socket.hpp"
#include "launch/report/failure.hpp"
#include "topology/machine/machine.hpp"

namespace rondo::launch {
namespace {

/// Looks for `rondo` beside this program, or else where this library was built, or else on PATH.
std::string find_rondo() {
  const std::filesystem::path beside = own_executable().parent_path() / "rondo";
  for (const std::filesystem::path& file : {beside, std::filesystem::path(RONDO_LAUNCHER)}) {
    if (is_program(file)) return file;
  }
  return "rondo";
}

/// The new process may outlive this one. Ctrl-C does not reach it: it only sees this process end.
pid_t run_rondo(std::vector<std::string> words, const Descriptor& input, const std::vector<int>& inherited) {
  words.insert(words.begin(), find_rondo());
  if (const pid_t pid = spawn_in_own_group(words, input.get(), inherited); pid > 0) return pid;
  const int error = errno;
  throw Error(fmt::format("cannot run {} on {}: {}; put rondo beside the program or on PATH", words[0],
                          topology::host_name(), std::generic_category().message(error)));
}

}  // namespace

StartedLauncher start_launcher(const std::vector<std::string>& hosts) {
  DescriptorPair link = make_socket_pair();
  DescriptorPair contact = make_socket_pair();
  // A lone program has been running without the options of its deck, and its children must agree with it.
  std::vector<std::string> words = hosts.empty() ? std::vector<std::string>() : own_command();
  if (!words.empty()) words[0] = own_executable();
  words.insert(words.begin(), {"lead", std::to_string(contact.writer.get())});
  const pid_t pid = run_rondo(words, link.writer, {contact.writer.get()});
  contact.writer = {};
  // The names may be too many for a command line.
  for (const std::string& host : hosts) send_all(contact.reader.get(), host + '\n');
  shutdown(contact.reader.get(), SHUT_WR);

  StartedLauncher launcher{std::move(link.reader), receive_all(contact.reader, "hear the launcher")};
  if (launcher.contact.ends_with('\n')) {
    launcher.contact.pop_back();
  } else {
    int wait_status = 0;
    TEMP_FAILURE_RETRY(waitpid(pid, &wait_status, 0));
    launcher.status = std::max(exit_status::of_process(wait_status), exit_status::failure);
  }
  return launcher;
}

void start_agent(int agent_id, const Descriptor& input, int memory, const std::map<int, int>& links) {
  std::vector<std::string> words = {"adopt", std::to_string(agent_id), std::to_string(memory)};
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
