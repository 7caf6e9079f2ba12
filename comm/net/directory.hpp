#pragma once

#include <cstdint>
#include <tuple>
#include <vector>

#include "comm/net/site.hpp"
#include "comm/process_id.hpp"

namespace rondo::comm {

/// Where a process listens.
struct Contact {
  ProcessId process{};
  /// Sites are numbered in the order in which directories list them.
  std::uint32_t site = 0;
  std::uint16_t port = 0;
};

/// Some of what is known of where the job's processes listen. Each part adds to those before it.
struct Directory {
  std::vector<Site> sites;
  std::vector<Contact> contacts;

  void add(const Directory& more) {
    sites.insert(sites.end(), more.sites.begin(), more.sites.end());
    contacts.insert(contacts.end(), more.contacts.begin(), more.contacts.end());
  }

  static auto fields(auto& self) { return std::tie(self.sites, self.contacts); }
};

}  // namespace rondo::comm
