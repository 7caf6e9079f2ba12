#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// The shell script that stands between a login and the agent. It tells the launcher how far it has come, which ssh and
/// srun do not.
namespace rondo::launch::start_script {

/// The command to run on each host. The caller adds a host's name and its node's number, for every host.
std::vector<std::string> command();

/// A line that the script wrote, among whatever else the login prints.
struct News {
  enum class Kind { logged_in, ended };

  int node = 0;
  Kind kind = Kind::logged_in;
  /// The exit status.
  int number = 0;

  static std::optional<News> in(std::string_view line);
};

}  // namespace rondo::launch::start_script
