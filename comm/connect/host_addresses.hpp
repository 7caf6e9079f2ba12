#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace rondo::comm {

/// An address of a network interface. IPv4 is held as IPv6 maps it, with 96 added to the prefix.
struct Address {
  std::array<unsigned char, 16> bytes{};
  /// The leading bits that all addresses of its subnet share.
  std::uint8_t prefix_bits = 128;

  bool is_ipv4() const;
  bool subnet_holds(const Address& other) const;
  std::string text() const;
};

/// Each entry is an interface's name, which may hold shell wildcards, or a subnet such as 10.1.0.0/16.
struct InterfaceFilter {
  /// An empty list includes all interfaces.
  std::vector<std::string> include;
  std::vector<std::string> exclude;
};

/// The name and the network addresses of one host.
struct HostAddresses {
  std::string host;
  /// This names the kernel's network stack. Hosts with the same one reach each other by loopback.
  std::string stack;
  /// The fastest link comes first. None is a loopback or link-local address.
  std::vector<Address> addresses;
};

/// Returns false for an entry of an `InterfaceFilter` that looks like a subnet and is none.
bool is_filter_entry(const std::string& entry);

HostAddresses local_addresses(const InterfaceFilter& filter);

/// Returns the addresses of `to` that are worth trying from `from`, the likeliest first.
std::vector<Address> routes(const HostAddresses& from, const HostAddresses& to);

}  // namespace rondo::comm
