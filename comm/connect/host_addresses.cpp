#include "comm/connect/host_addresses.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <fnmatch.h>
#include <ifaddrs.h>
#include <net/if.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <memory>
#include <optional>

#include "topology/base/descriptor.hpp"
#include "topology/machine/machine.hpp"

namespace rondo::comm {
namespace {

constexpr std::size_t ipv4_at = 12;
constexpr Address all_ipv4{{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff}, 96};

std::optional<Address> parse_subnet(const std::string& text) {
  const std::size_t slash = std::min(text.find('/'), text.size());
  const std::string host = text.substr(0, slash);
  Address subnet = all_ipv4;
  const bool ipv4 = inet_pton(AF_INET, host.c_str(), &subnet.bytes[ipv4_at]) == 1;
  if (!ipv4 && inet_pton(AF_INET6, host.c_str(), subnet.bytes.data()) != 1) return std::nullopt;

  const unsigned width = ipv4 ? 32 : 128;
  unsigned bits = width;
  if (slash < text.size()) {
    const char* end = text.data() + text.size();
    const std::from_chars_result read = std::from_chars(&text[slash + 1], end, bits);
    if (read.ec != std::errc() || read.ptr != end || bits > width) return std::nullopt;
  }
  subnet.prefix_bits = 128 - width + bits;
  return subnet;
}

Address address_in(const sockaddr& socket) {
  Address address = all_ipv4;
  if (socket.sa_family == AF_INET) {
    std::memcpy(&address.bytes[ipv4_at], &reinterpret_cast<const sockaddr_in&>(socket).sin_addr, sizeof(in_addr));
  } else {
    std::memcpy(address.bytes.data(), &reinterpret_cast<const sockaddr_in6&>(socket).sin6_addr, sizeof(in6_addr));
  }
  return address;
}

std::optional<Address> address_of(const ifaddrs& interface) {
  if (interface.ifa_addr == nullptr || interface.ifa_netmask == nullptr) return std::nullopt;
  if (interface.ifa_addr->sa_family != AF_INET && interface.ifa_addr->sa_family != AF_INET6) return std::nullopt;
  Address address = address_in(*interface.ifa_addr);
  const Address mask = address_in(*interface.ifa_netmask);
  address.prefix_bits = 128;
  for (std::size_t i = address.is_ipv4() ? ipv4_at : 0; i < mask.bytes.size(); ++i) {
    address.prefix_bits -= 8 - std::popcount(mask.bytes[i]);
  }
  return address;
}

bool matches_any(const std::vector<std::string>& entries, const char* interface, const Address& address) {
  return std::ranges::any_of(entries, [&](const std::string& entry) {
    const std::optional<Address> subnet = parse_subnet(entry);
    return subnet ? subnet->subnet_holds(address) : fnmatch(entry.c_str(), interface, 0) == 0;
  });
}

/// Returns the speed in Mbit/s, or a number not above 0 if it is unknown.
int speed_of(const char* interface) {
  int speed = 0;
  std::ifstream(fmt::format("/sys/class/net/{}/speed", interface)) >> speed;
  return speed;
}

std::string name_of_network_stack() {
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  return boot + std::filesystem::read_symlink("/proc/self/ns/net").string();
}

}  // namespace

bool Address::is_ipv4() const { return all_ipv4.subnet_holds(*this); }

bool Address::subnet_holds(const Address& other) const {
  for (int bit = 0; bit < prefix_bits; ++bit) {
    if (((bytes[bit / 8] ^ other.bytes[bit / 8]) & 0x80 >> bit % 8) != 0) return false;
  }
  return true;
}

std::string Address::text() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  return inet_ntop(is_ipv4() ? AF_INET : AF_INET6, &bytes[is_ipv4() ? ipv4_at : 0], text.data(), text.size());
}

bool is_filter_entry(const std::string& entry) { return entry.find('/') == std::string::npos || parse_subnet(entry); }

HostAddresses local_addresses(const InterfaceFilter& filter) {
  ifaddrs* first = nullptr;
  checked(getifaddrs(&first), "list the network interfaces");
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);

  const std::vector<std::string> local_only = {"127.0.0.0/8", "::1", "fe80::/10"};
  std::multimap<int, Address, std::greater<>> by_speed;
  for (const ifaddrs* interface = first; interface != nullptr; interface = interface->ifa_next) {
    const std::optional<Address> address = address_of(*interface);
    if (!address || (interface->ifa_flags & IFF_UP) == 0) continue;
    const auto is_in = [&](const auto& entries) { return matches_any(entries, interface->ifa_name, *address); };
    if (is_in(local_only) || is_in(filter.exclude) || (!filter.include.empty() && !is_in(filter.include))) continue;
    by_speed.emplace(speed_of(interface->ifa_name), *address);
  }

  HostAddresses host{topology::host_name(), name_of_network_stack(), {}};
  for (const auto& [speed, address] : by_speed) host.addresses.push_back(address);
  return host;
}

std::vector<Address> routes(const HostAddresses& from, const HostAddresses& to) {
  if (from.stack == to.stack) return {*parse_subnet("127.0.0.1")};

  const auto unlikeliness = [&](const Address& address) {
    const auto is_own = [&](const Address& own) { return own.bytes == address.bytes; };
    const auto is_on_link = [&](const Address& own) { return own.subnet_holds(address); };
    // An address that both hosts have, such as that of a container bridge, leads back here.
    return std::ranges::any_of(from.addresses, is_own) ? 2 : std::ranges::any_of(from.addresses, is_on_link) ? 0 : 1;
  };
  std::vector<Address> addresses = to.addresses;
  std::ranges::stable_sort(addresses, {}, unlikeliness);
  return addresses;
}

}  // namespace rondo::comm
