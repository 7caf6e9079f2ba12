#include "launch/remote/login_method.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <rondo/error.hpp>

#include "launch/os/environment.hpp"
#include "launch/os/files.hpp"
#include "launch/os/shell_words.hpp"
#include "launch/remote/pbs_tmrsh.hpp"
#include "launch/remote/srun_command.hpp"

namespace rondo::launch {
namespace {

/// A scheduler's program from PATH or from its usual folder, or else ssh.
std::string program_or_ssh(const char* name, const std::string& usual_folder) {
  const std::filesystem::path usual = std::filesystem::path(usual_folder) / name;
  return find_on_path(name).value_or(!usual_folder.empty() && is_program(usual) ? usual : "ssh");
}

/// What a scheduler starts counts towards the job, keeps to its limits, and ends with it.
std::vector<std::string> default_login(Scheduler scheduler, bool ships) {
  switch (scheduler) {
    case Scheduler::slurm: return {"srun"};
    case Scheduler::flux: return {"flux", "exec", "--quiet"};
    case Scheduler::lsf:
      // LSF does not run on the compute nodes of IBM's Cluster System Management.
      if (!variable_or("CSM_ALLOCATION_ID").empty()) break;
      return {std::filesystem::path(variable_or("LSF_BINDIR")) / "blaunch"};
    case Scheduler::pbs:
      if (ships) break;
      return {program_or_ssh("pbs_tmrsh", "/opt/pbs/bin")};
    case Scheduler::grid_engine: return {program_or_ssh("qrsh", variable_or("SGE_BINARY_PATH"))};
    case Scheduler::none: break;
  }
  return {"ssh"};
}

}  // namespace

LoginMethod::LoginMethod(std::vector<std::string> rsh, Scheduler scheduler, bool ships)
    : is_own_choice_(rsh.empty()),
      words_(is_own_choice_ ? default_login(scheduler, ships) : std::move(rsh)),
      name_(std::filesystem::path(words_.front()).filename()) {
  if (ships && name_ == "pbs_tmrsh") {
    throw InputError("--ship cannot copy through pbs_tmrsh, which passes no input; leave --rsh out to use ssh");
  }
}

std::vector<std::string> LoginMethod::command(std::span<const Host> hosts, std::span<const std::string> remote) const {
  const Host& host = hosts.front();
  if (is_collective()) return srun_command(hosts, remote);
  if (name_ == "pbs_tmrsh") return pbs_tmrsh_command(words_, host.name, remote);

  std::vector<std::string> words = words_;
  const auto add = [&](const std::vector<std::string>& more) { words.insert(words.end(), more.begin(), more.end()); };
  if (is_own_choice_ && name_ == "flux") {
    add(host.login_options);
    // flux exec holds back the command's standard output until it ends, but not its errors.
    add({"/bin/sh", "-c", R"(exec "$@" >&2)", "sh"});
    add({remote.begin(), remote.end()});
    return words;
  }

  // ssh gets no prompt, no X11, and no terminal, which would echo the secret.
  if (name_ == "ssh") add({"-o", "BatchMode=yes", "-x", "-T"});
  if (is_own_choice_ && name_ == "qrsh") {
    add({"-inherit", "-V"});
  } else {
    if (!host.user.empty()) add({"-l", host.user});
    if (host.port) add({"-p", std::to_string(*host.port)});
  }
  // This line makes a shell run exactly those words. It suits csh too, if they hold no newline and no `!`.
  add({host.name, "exec"});
  for (const std::string& word : remote) words.back() += ' ' + in_quotes(word);
  return words;
}

std::optional<LoginMethod> LoginMethod::fallback() const {
  // qrsh needs a parallel environment with `control_slaves`, and pbs_tmrsh a working folder that the hosts share.
  if (!is_own_choice_ || (name_ != "qrsh" && name_ != "pbs_tmrsh")) return std::nullopt;
  return LoginMethod({}, Scheduler::none, false);
}

bool LoginMethod::reports_busy_server(std::string_view output) {
  // Beyond MaxStartups, sshd hangs up before it has said its version. The prefix is kex_ or, before OpenSSH 8, ssh_.
  return output.find("_exchange_identification: ") != std::string_view::npos;
}

}  // namespace rondo::launch
