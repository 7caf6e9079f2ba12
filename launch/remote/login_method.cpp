#include "launch/remote/login_method.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "launch/os/environment.hpp"
#include "launch/os/shell_words.hpp"

namespace rondo::launch {
namespace {

std::string default_login_program(Scheduler scheduler) {
  if (scheduler == Scheduler::slurm) return "srun";
  if (scheduler != Scheduler::lsf) return "ssh";
  return std::filesystem::path(variable_or("LSF_BINDIR")) / "blaunch";
}

/// Each of these overrules a default of the site, or a variable of the allocation.
std::vector<std::string> srun_options(std::span<const Host> hosts) {
  std::vector<std::string_view> names;
  for (const Host& host : hosts) names.emplace_back(host.name);
  // clang-format off
  return {fmt::format("--nodelist={}", fmt::join(names, ",")), fmt::format("--nodes={}", hosts.size()),
          fmt::format("--ntasks={}", hosts.size()), "--ntasks-per-node=1", "--distribution=block",
          "--export=ALL", "--input=all", "--label", "--job-name=rondo", "--mpi=none",
          // An agent shares out all that the job has on its host, and the step of a spawn must not wait for that.
          "--whole", "--overlap", "--cpu-bind=none",
          // If Slurm ended the other agents, the launcher could not tell which was lost first.
          "--kill-on-bad-exit=0", "--wait=0"};
  // clang-format on
}

}  // namespace

LoginMethod::LoginMethod(std::vector<std::string> rsh, Scheduler scheduler)
    : words_(std::move(rsh)), collective_(words_.empty() && scheduler == Scheduler::slurm) {
  if (words_.empty()) words_.push_back(default_login_program(scheduler));
  name_ = std::filesystem::path(words_.front()).filename();
}

std::vector<std::string> LoginMethod::command(std::span<const Host> hosts, std::span<const std::string> remote) const {
  std::vector<std::string> words = words_;
  const auto add = [&](const std::vector<std::string>& more) { words.insert(words.end(), more.begin(), more.end()); };
  if (collective_) {
    add(srun_options(hosts));
    add({remote.begin(), remote.end()});
    return words;
  }

  const Host& host = hosts.front();
  // ssh gets no prompt, no X11, and no terminal, which would echo the secret.
  if (name_ == "ssh") add({"-o", "BatchMode=yes", "-x", "-T"});
  if (!host.user.empty()) add({"-l", host.user});
  if (host.port) add({"-p", std::to_string(*host.port)});
  // This line makes a shell run exactly those words. It suits csh too, if they hold no newline and no `!`.
  add({host.name, "exec"});
  for (const std::string& word : remote) words.back() += ' ' + in_quotes(word);
  return words;
}

bool LoginMethod::reports_busy_server(std::string_view output) {
  // Beyond MaxStartups, sshd hangs up before it has said its version. The prefix is kex_ or, before OpenSSH 8, ssh_.
  return output.find("_exchange_identification: ") != std::string_view::npos;
}

}  // namespace rondo::launch
