#include "launch/rank/founding.hpp"

#include <fmt/format.h>
#include <spawn.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>
#include <vector>

#include "launch/local_socket.hpp"
#include "topology/machine.hpp"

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
void run_rondo(std::vector<std::string> words, const Descriptor& input, const std::vector<int>& inherited) {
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
  const int error = posix_spawnp(nullptr, arguments[0], &files, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);

  if (error == 0) return;
  throw Error(fmt::format("cannot run {} on {}: {}; put rondo beside the program or on PATH", words[0],
                          topology::host_name(), std::generic_category().message(error)));
}

}  // namespace

Lead start_lead(int nodes, bool is_lone_program) {
  Ends link = make_socket_pair();
  Ends ticket = make_socket_pair();
  run_rondo({"lead", is_lone_program ? "lone" : std::to_string(nodes), std::to_string(ticket.writer.get())},
            link.writer, {ticket.writer.get()});
  ticket.writer = {};

  Lead lead{std::move(link.reader), ""};
  std::array<char, 1024> bytes{};
  while (const ssize_t count =
             checked(TEMP_FAILURE_RETRY(read(ticket.reader.get(), bytes.data(), bytes.size())), "hear the launcher")) {
    lead.ticket.append(bytes.data(), count);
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

}  // namespace rondo::launch
