#include "launch/hosts/host_list.hpp"

#include <fmt/format.h>

#include <rondo/error.hpp>

#include "launch/hosts/host_names.hpp"
#include "launch/hosts/host_set.hpp"

namespace rondo::launch {

std::vector<Host> parse_host_item(std::string_view item, std::optional<int> unstated_slots, std::string_view place) {
  Host host{.name = "", .slots = unstated_slots};
  std::string_view name = item;
  if (const std::size_t at = name.find('@'); at != std::string_view::npos) {
    if (at == 0) refuse_word(place, item, "there is no user before the @");
    host.user = name.substr(0, at);
    check_name(host.user, place);
    name.remove_prefix(at + 1);
  }

  // An IPv6 address ends in a colon and digits too, so it needs brackets to take a count.
  if (const std::size_t colon = name.rfind(':');
      colon != std::string_view::npos && !is_ipv6_address(name) && !name.ends_with(']')) {
    const std::string_view count = name.substr(colon + 1);
    host.slots = std::nullopt;
    if (count != "*")
      host.slots = parse_count(count, max_slots_per_host, "a number of slots after the colon", item, place);
    name = name.substr(0, colon);
  }
  if (name.empty()) refuse_word(place, item, "the host has no name");
  if (name.starts_with('[') && name.ends_with(']') && is_ipv6_address(name.substr(1, name.size() - 2))) {
    name = name.substr(1, name.size() - 2);
  }

  std::vector<Host> hosts;
  for (std::string& each : is_ipv6_address(name) ? std::vector{std::string(name)} : expand_ranges(name, place)) {
    hosts.emplace_back(host).name = std::move(each);
  }
  return hosts;
}

std::vector<Host> parse_host_list(std::string_view list, std::string_view place) {
  HostSet set;
  for (const std::string_view item : split_items(list)) {
    for (const Host& host : parse_host_item(item, 1, place)) set.add(host, place);
  }
  if (set.hosts().empty()) throw InputError(fmt::format("{}: the list names no host", place));
  return set.hosts();
}

}  // namespace rondo::launch
