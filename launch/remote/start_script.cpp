#include "launch/remote/start_script.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <sstream>

namespace rondo::launch::start_script {
namespace {

// The script travels as one line, since csh allows no newline within quotes.

constexpr std::string_view script_opening = R"sh(
  exec 2>&1;
  rondo=$1; shift;
  until [ $# -le 2 ] || [ "$1" = "$SLURMD_NODENAME" ]; do shift 2; done;
  node=$2;
  tell() { echo "@rondo $node $*"; };
  trap "exit 1" HUP INT PIPE TERM;
  trap : USR1 USR2;
  trap 'tell ended $?' EXIT;
  tell logged-in;
)sh";

// Under srun, a library that one host lacks is sent to all, and the others drop it.
// When the launcher's end ends the allocation too, Slurm's SIGTERM may come in the middle of `leave`.
constexpr std::string_view script_unpacking = R"sh(
  cargo=$(mktemp -d "${TMPDIR:-/tmp}/rondo-XXXXXX") || exit;
  leave() { trap "" EXIT HUP INT PIPE TERM USR1 USR2; rm -rf "$cargo"; tell ended $1; exit $1; };
  trap 'leave $?' EXIT;
  trap 'leave 1' HUP INT PIPE TERM;
  mkdir "$cargo/lib" || exit;
  while read -r number name path || exit; [ "$number" ]; do
    if [ -s "$path" ]; then ln -s "$path" "$cargo/lib/$name" || exit; else tell lacks-library "$number"; fi;
  done;
  tell awaits-parcels;
  while IFS= read -r line || exit; [ "$line" ]; do
    size=${line%% *}; file=$cargo/${line#* };
    if [ -e "$file" ]; then head -c "$size" >/dev/null; continue; fi;
    mkdir -p "${file%/*}" && head -c "$size" >"$file" && chmod u+x "$file" || exit;
  done;
  rondo=$cargo/rondo;
  export RONDO_CARGO="$cargo" LD_LIBRARY_PATH="$cargo/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}";
)sh";

constexpr std::string_view script_closing = R"sh(
  tell starts-agent;
  "$rondo" remote-agent "$node"
)sh";

constexpr std::string_view news_mark = "@rondo ";
/// In the order of `News::Kind`.
constexpr std::array news_kinds = {"logged-in", "lacks-library", "awaits-parcels", "starts-agent", "ended"};

}  // namespace

std::vector<std::string> command(bool ship) {
  std::string line = fmt::format("{}{}{}", script_opening, ship ? script_unpacking : "", script_closing);
  std::ranges::replace(line, '\n', ' ');
  return {"/bin/sh", "-c", line, "sh", std::filesystem::read_symlink("/proc/self/exe")};
}

std::optional<News> News::in(std::string_view line) {
  // A start-up file may have left a line open.
  const std::size_t mark = line.find(news_mark);
  if (mark == std::string_view::npos) return std::nullopt;
  News news;
  std::string word;
  std::istringstream(std::string(line.substr(mark + news_mark.size()))) >> news.node >> word >> news.number;
  const auto* const kind = std::ranges::find(news_kinds, word);
  if (kind == news_kinds.end()) return std::nullopt;
  news.kind = static_cast<Kind>(kind - news_kinds.begin());
  return news;
}

}  // namespace rondo::launch::start_script
