#include "launch/remote/pbs_tmrsh.hpp"

#include <fmt/format.h>

#include "launch/os/environment.hpp"
#include "launch/os/shell_words.hpp"

namespace rondo::launch {
namespace {

// A network file system is sure to show a file only once its writer has closed it. SIGUSR1 ends a `HelperProcess`.
constexpr std::string_view script_around_tmrsh = R"sh(
  working=$1; on_host=$2; shift 2
  trap '[ -z "$!" ] || kill $! 2>/dev/null; exit 1' HUP INT PIPE TERM USR1
  trap '[ -z "$folder" ] || rm -rf "$folder"' EXIT
  folder=; folder=$(mktemp -d "$working/.rondo-XXXXXX") && cat >"$folder/in" || exit
  {} /bin/sh -c "$on_host" sh "$folder" "$@" &
  wait $!; status=$?
  cat "$folder/out" 2>/dev/null || echo "the host has not read $folder/in; pbs_tmrsh needs a shared working folder"
  exit $status
)sh";

// The input holds the job's secret. A variable that is not exported and a built-in command show it to no one.
constexpr const char* script_under_tmrsh = R"sh(
  [ -r "$1/in" ] || exit 255
  exec >"$1/out" 2>&1
  unset input; input=$(cat "$1/in") && rm "$1/in" && shift || exit
  trap : USR1 USR2
  printf '%s\n' "$input" | "$@"
)sh";

}  // namespace

std::vector<std::string> pbs_tmrsh_command(std::span<const std::string> tmrsh, const std::string& host,
                                           std::span<const std::string> remote) {
  std::string login;
  for (const std::string& word : tmrsh) login += in_quotes(word) + ' ';
  std::vector<std::string> words = {
      "/bin/sh",         "-c", fmt::format(script_around_tmrsh, login + in_quotes(host)), "sh", working_folder(),
      script_under_tmrsh};
  words.insert(words.end(), remote.begin(), remote.end());
  return words;
}

}  // namespace rondo::launch
