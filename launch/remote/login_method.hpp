#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "launch/hosts/host.hpp"

namespace rondo::launch {

/// How to run a command on other hosts: by ssh, `--rsh`, srun or blaunch.
class LoginMethod {
 public:
  /// `rsh` is the user's choice, if there is one.
  LoginMethod(std::vector<std::string> rsh, Scheduler scheduler);

  /// As in "ssh".
  const std::string& name() const { return name_; }

  /// Whether one command serves all hosts. It then gives each the same input, and labels their lines as in " 3: text".
  bool is_collective() const { return collective_; }

  /// The local command that runs `remote`, word for word, on `hosts`.
  std::vector<std::string> command(std::span<const Host> hosts, std::span<const std::string> remote) const;

  /// Whether a login that failed with this among its output was turned away by a busy server, and may be tried again.
  static bool reports_busy_server(std::string_view output);

 private:
  std::vector<std::string> words_;
  std::string name_;
  bool collective_;
};

}  // namespace rondo::launch
