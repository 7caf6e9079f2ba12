#include <boost/algorithm/string/replace.hpp>

#include "launch/hosts/host_list.hpp"
#include "launch/hosts/host_names.hpp"
#include "launch/hosts/hostfile.hpp"
#include "tests/fuzz/targets.hpp"

namespace rondo::fuzz {
namespace {

void require_safe(const std::vector<launch::Host>& hosts) {
  require(hosts.size() <= launch::max_hosts, "the limit on hosts holds");
  for (const launch::Host& host : hosts) {
    require(!host.name.empty() && !host.name.starts_with('-') &&
                host.name.find_first_of(" \t\n'\"`$;&|<>()\\") == std::string::npos,
            "a name means nothing to ssh or a shell");
    require(host.slots.value_or(1) >= 1, "a host has a slot");
  }
}

}  // namespace

void hostfile(std::string_view input) {
  launch::Hostfile file;
  if (!accepts([&] { file = launch::parse_hostfile(std::string(input), "hosts"); })) return;
  require_safe(file.hosts);
  require_safe(file.excluded);
  if (input.find('\0') != std::string_view::npos) return;  // It may be UTF-16.
  const std::string from_windows = boost::replace_all_copy(std::string(input), "\n", "\r\n");
  require(launch::parse_hostfile(from_windows, "hosts").hosts == file.hosts, "line ends do not matter");
}

void node_list(std::string_view input) {
  accepts([&] { require_safe(launch::parse_host_list(input, "--host")); });
}

}  // namespace rondo::fuzz
