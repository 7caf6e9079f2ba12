#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "launch/hosts/host.hpp"

namespace rondo::launch {

/// This judges by the name alone, since a lookup can take seconds and ssh may have its own idea of what a name means.
bool is_this_machine(std::string_view host_name);

/// Hosts in order of first mention, each machine once. Names ignore case, and all those of this machine are one.
class HostSet {
 public:
  /// The slots of a repeated host add up, and a mention that states none then counts as one.
  void add(const Host& host, std::string_view place);

  /// Returns null for an unknown host. A name without a domain also matches one that has a domain.
  const Host* find(std::string_view name) const;

  const std::vector<Host>& hosts() const { return hosts_; }

 private:
  std::vector<Host> hosts_;
  std::map<std::string, std::size_t, std::less<>> positions_;
};

}  // namespace rondo::launch
