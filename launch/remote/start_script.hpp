#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// The shell script that stands between a login and the agent. It tells the launcher how far it has come, which ssh and
/// srun do not. With --ship it first unpacks the `ShippedFiles`, and removes them when the agent has ended.
namespace rondo::launch::start_script {

/// The command to run on each host. The caller adds a host's name and its agent's number, for every host.
std::vector<std::string> command(bool ship);

/// A line that the script wrote, among whatever else the login prints.
struct Event {
  enum class Kind { logged_in, lacks_library, awaits_files, starts_agent, ended };

  int agent_id = 0;
  Kind kind = Kind::logged_in;
  /// The library's number in the manifest, or the exit status.
  int number = 0;

  static std::optional<Event> in(std::string_view line);
};

}  // namespace rondo::launch::start_script
