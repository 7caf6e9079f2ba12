#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// The shell script that stands between a login and the agent. It tells the launcher how far it has come, which ssh and
/// srun do not. With --ship it first unpacks the `ShippedFiles`, and removes that when the agent has ended.
namespace rondo::launch::start_script {

/// The command to run on each host. The caller adds a host's name and its node's number, for every host.
std::vector<std::string> command(bool ship);

/// A line that the script wrote, among whatever else the login prints.
struct News {
  enum class Kind { logged_in, lacks_library, awaits_parcels, starts_agent, ended };

  int node = 0;
  Kind kind = Kind::logged_in;
  /// That of the library, or the exit status.
  int number = 0;

  static std::optional<News> in(std::string_view line);
};

}  // namespace rondo::launch::start_script
