#include "launch/remote/start_script.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <sstream>

#include "launch/os/environment.hpp"

namespace rondo::launch::start_script {
namespace {

// The script travels as one line, since csh allows no newline within quotes.

constexpr std::string_view script_opening = R"sh(
  exec 2>&1;
  rondo=$1; shift;
  until [ $# -le 2 ] || [ "$1" = "$SLURMD_NODENAME" ]; do shift 2; done;
  agent=$2;
  unset SLURM_EXTERNAL_LAUNCHER;
  report() { echo "@rondo $agent $*"; };
  trap "exit 1" HUP INT PIPE TERM;
  trap : USR1 USR2;
  trap 'report ended $?' EXIT;
  report logged-in;
)sh";

// Under srun, a library that one host lacks is sent to all, and the others drop it. If the allocation ends when the
// launcher does, Slurm's SIGTERM may come in the middle of `clean_up`.
constexpr std::string_view script_unpacking = R"sh(
  shipped=$(mktemp -d "${TMPDIR:-/tmp}/rondo-XXXXXX") || exit;
  clean_up() { trap "" EXIT HUP INT PIPE TERM USR1 USR2; rm -rf "$shipped"; report ended $1; exit $1; };
  trap 'clean_up $?' EXIT;
  trap 'clean_up 1' HUP INT PIPE TERM;
  mkdir "$shipped/lib" || exit;
  while read -r number name path || exit; [ "$number" ]; do
    if [ -s "$path" ]; then ln -s "$path" "$shipped/lib/$name" || exit; else report lacks-library "$number"; fi;
  done;
  report awaits-files;
  while IFS= read -r line || exit; [ "$line" ]; do
    size=${line%% *}; file=$shipped/${line#* };
    if [ -e "$file" ]; then head -c "$size" >/dev/null; continue; fi;
    mkdir -p "${file%/*}" && head -c "$size" >"$file" && chmod u+x "$file" || exit;
  done;
  rondo=$shipped/rondo;
  export RONDO_SHIP_FOLDER="$shipped" LD_LIBRARY_PATH="$shipped/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}";
)sh";

constexpr std::string_view script_closing = R"sh(
  report starts-agent;
  "$rondo" remote-agent "$agent"
)sh";

constexpr std::string_view event_mark = "@rondo ";
/// These are in the order of `Event::Kind`.
constexpr std::array event_kinds = {"logged-in", "lacks-library", "awaits-files", "starts-agent", "ended"};

}  // namespace

std::vector<std::string> command(bool ship) {
  std::string line = fmt::format("{}{}{}", script_opening, ship ? script_unpacking : "", script_closing);
  std::ranges::replace(line, '\n', ' ');
  return {"/bin/sh", "-c", line, "sh", own_executable()};
}

std::optional<Event> Event::in(std::string_view line) {
  // A shell's start-up file may have printed text without a newline before the mark.
  const std::size_t mark = line.find(event_mark);
  if (mark == std::string_view::npos) return std::nullopt;
  Event event;
  std::string word;
  std::istringstream(std::string(line.substr(mark + event_mark.size()))) >> event.agent_id >> word >> event.number;
  const auto* const kind = std::ranges::find(event_kinds, word);
  if (kind == event_kinds.end()) return std::nullopt;
  event.kind = static_cast<Kind>(kind - event_kinds.begin());
  return event;
}

}  // namespace rondo::launch::start_script
