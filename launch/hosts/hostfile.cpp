#include "launch/hosts/hostfile.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <span>
#include <sstream>

#include <rondo/error.hpp>

#include "launch/deck/text.hpp"
#include "launch/hosts/host_list.hpp"
#include "launch/hosts/host_names.hpp"
#include "launch/hosts/host_set.hpp"
#include "launch/os/files.hpp"

namespace rondo::launch {
namespace {

constexpr std::size_t max_hostfile_bytes = 64 << 20;

/// The line ends stay, so that lines keep their numbers.
void blank_out_comments(std::string& text, std::string_view file_name) {
  for (std::size_t at = 0; (at = text.find_first_of("#/", at)) != std::string::npos; ++at) {
    const std::string_view rest = std::string_view(text).substr(at);
    std::size_t length = 0;
    if (rest.starts_with('#') || rest.starts_with("//")) length = std::min(rest.find('\n'), rest.size());
    if (rest.starts_with("/*")) {
      const std::size_t close = rest.find("*/", 2);
      if (close == std::string_view::npos) {
        const auto line = 1 + std::count(text.data(), &text[at], '\n');
        refuse_word(fmt::format("{}:{}", file_name, line), "/*", "this comment has no */");
      }
      length = close + 2;
    }
    std::replace_if(&text[at], &text[at + length], [](char c) { return c != '\n'; }, ' ');
  }
}

/// Blanks around = do not part words.
std::vector<std::string> words_of_line(const std::string& line) {
  std::vector<std::string> words;
  std::istringstream stream(line);
  for (std::string word; stream >> word;) {
    const bool continues = !words.empty() && (word.starts_with('=') || words.back().ends_with('='));
    (continues ? words.back() : words.emplace_back()) += word;
  }
  return words;
}

void apply_attribute(Host& host, std::string_view word, std::string_view place) {
  const std::size_t equals = word.find('=');
  if (equals == std::string_view::npos) {
    refuse_word(place, word, "a line holds one host, and then only words such as slots=4");
  }
  std::string key = deck::lower_case(word.substr(0, equals));
  std::ranges::replace(key, '-', '_');
  const std::string_view value = word.substr(equals + 1);
  const auto is_among = [&](std::initializer_list<std::string_view> keys) { return std::ranges::count(keys, key) > 0; };

  if (is_among({"slots", "count", "cpu"})) {
    host.slots = parse_count(value, max_slots_per_host, "a number of slots", word, place);
  } else if (is_among({"max_slots", "max_count", "max_cpu", "slots_max", "count_max", "cpu_max"})) {
    host.max_slots = parse_count(value, max_slots_per_host, "a number of slots", word, place);
  } else if (is_among({"user", "username", "user_name"})) {
    check_name(value, place);
    host.user = value;
  } else if (key == "port") {
    host.port = parse_count(value, 65535, "a port", word, place);
  } else if (!is_among({"binding", "ifhn", "boards", "sockets", "cores", "sockets_per_board", "cores_per_socket"})) {
    // The keys listed above are ignored, since Rondo finds out for itself what they describe.
    refuse_word(place, word, "expected slots=, max_slots=, user= or port=");
  }
}

std::vector<Host> hosts_of_line(std::span<const std::string> words, std::optional<int> unstated_slots,
                                std::string_view place) {
  std::vector<Host> hosts = parse_host_item(words.front(), std::nullopt, place);
  for (Host& host : hosts) {
    for (const std::string& word : words.subspan(1)) apply_attribute(host, word, place);
    if (!host.slots) host.slots = host.max_slots ? host.max_slots : unstated_slots;
    if (host.max_slots && host.slots > host.max_slots) refuse_word(place, host.name, "slots is above max_slots");
  }
  return hosts;
}

}  // namespace

Hostfile parse_hostfile(std::string text, std::string_view file_name, std::optional<int> unstated_slots) {
  if (text.find('\0') != std::string::npos) {
    throw InputError(fmt::format("{}: this is not plain text; save the hostfile as UTF-8", file_name));
  }
  deck::replace_all(text, "\xEF\xBB\xBF", "");
  deck::replace_all(text, "\r\n", "\n");
  std::ranges::replace(text, '\r', '\n');
  blank_out_comments(text, file_name);

  HostSet named;
  HostSet excluded;
  std::istringstream lines(text);
  int number = 0;
  for (std::string line; std::getline(lines, line);) {
    const std::string place = fmt::format("{}:{}", file_name, ++number);
    std::vector<std::string> words = words_of_line(line);
    if (words.empty()) continue;
    const bool excludes = words[0].size() > 1 && words[0].starts_with('^');
    if (excludes) words[0].erase(0, 1);
    for (const Host& host : hosts_of_line(words, unstated_slots, place)) (excludes ? excluded : named).add(host, place);
  }
  if (named.hosts().empty() && excluded.hosts().empty()) {
    throw InputError(fmt::format("{}: the hostfile names no host", file_name));
  }
  return {named.hosts(), excluded.hosts()};
}

Hostfile read_hostfile(const std::string& file, std::string_view place, std::optional<int> unstated_slots) {
  std::optional<std::string> text = read_file(file, max_hostfile_bytes);
  if (!text) throw InputError(fmt::format("{}: cannot read the hostfile {}: {}", place, file, std::strerror(errno)));
  if (text->size() > max_hostfile_bytes) {
    throw InputError(fmt::format("{}: the hostfile {} is longer than {} MiB", place, file, max_hostfile_bytes >> 20));
  }
  return parse_hostfile(std::move(*text), file, unstated_slots);
}

}  // namespace rondo::launch
