#include "launch/remote/start_script.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <sstream>

namespace rondo::launch::start_script {
namespace {

// It travels as one line, since csh allows no newline within quotes.
constexpr std::string_view script_text = R"sh(
exec 2>&1;
rondo=$1; shift;
until [ $# -le 2 ] || [ "$1" = "$SLURMD_NODENAME" ]; do shift 2; done;
node=$2;
tell() { echo "@rondo $node $*"; };
tell logged-in;
"$rondo" remote-agent "$node";
tell ended $?
)sh";

constexpr std::string_view news_mark = "@rondo ";
/// In the order of `News::Kind`.
constexpr std::array<std::string_view, 2> news_kinds = {"logged-in", "ended"};

}  // namespace

std::vector<std::string> command() {
  std::string line(script_text);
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
