#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "launch/hosts/host.hpp"

namespace rondo::launch {

/// How to run a command on other hosts: by ssh, `--rsh`, or the scheduler's own program.
class LoginMethod {
 public:
  /// `rsh` is the user's choice, if there is one. `ships` says that files will go through the command's input.
  LoginMethod(std::vector<std::string> rsh, Scheduler scheduler, bool ships);

  /// As in "ssh".
  const std::string& name() const { return name_; }

  /// Whether one command serves all hosts with equal `login_options`. It then gives each the same input, and labels
  /// their lines as in " 3: text".
  bool is_collective() const { return is_own_choice_ && name_ == "srun"; }

  /// The local command that runs `remote`, word for word, on `hosts`.
  std::vector<std::string> command(std::span<const Host> hosts, std::span<const std::string> remote) const;

  /// What to try if this fails to log in, where a site may have turned it off.
  std::optional<LoginMethod> fallback() const;

  /// Whether a login that failed with this among its output was turned away by a busy server, and may be tried again.
  static bool reports_busy_server(std::string_view output);

 private:
  bool is_own_choice_;
  std::vector<std::string> words_;
  std::string name_;
};

}  // namespace rondo::launch
