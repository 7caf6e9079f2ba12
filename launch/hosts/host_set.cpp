#include "launch/hosts/host_set.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>

#include "comm/connect/host_addresses.hpp"
#include "launch/deck/text.hpp"
#include "launch/hosts/host_names.hpp"
#include "launch/hosts/slurm_task.hpp"
#include "topology/machine/machine.hpp"

namespace rondo::launch {
namespace {

/// An IPv4 address has dots, but no domain.
std::string_view without_domain(std::string_view name) {
  in_addr address{};
  return inet_pton(AF_INET, std::string(name).c_str(), &address) == 1 ? name : name.substr(0, name.find('.'));
}

bool is_same_host(std::string_view a, std::string_view b) {
  return a == b || without_domain(a) == b || a == without_domain(b);
}

std::vector<std::string> names_of_this_machine() {
  std::vector<std::string> names = {"localhost", "127.0.0.1", "::1", deck::lower_case(topology::host_name())};
  if (const std::string label = slurm_node_name(); !label.empty()) names.push_back(deck::lower_case(label));
  for (const comm::Address& address : comm::local_addresses({}).addresses) names.push_back(address.text());
  return names;
}

std::string identity_of(std::string_view name) { return is_this_machine(name) ? "localhost" : deck::lower_case(name); }

}  // namespace

bool is_this_machine(std::string_view host_name) {
  static const std::vector<std::string> own_names = names_of_this_machine();
  const std::string name = deck::lower_case(host_name);
  return std::ranges::any_of(own_names, [&](const std::string& own) { return is_same_host(own, name); });
}

void HostSet::add(const Host& host, std::string_view place) {
  const auto [position, is_new] = positions_.emplace(identity_of(host.name), hosts_.size());
  if (is_new) {
    if (hosts_.size() == max_hosts) refuse_word(place, host.name, fmt::format("a job has at most {} hosts", max_hosts));
    hosts_.push_back(host);
    return;
  }

  Host& known = hosts_[position->second];
  if (known.user != host.user || known.port != host.port) {
    refuse_word(place, host.name, "this host was named before, with another user or port");
  }
  known.slots = known.slots.value_or(1) + host.slots.value_or(1);
  if (host.max_slots) known.max_slots = host.max_slots;
  if (const int most = known.max_slots.value_or(max_slots_per_host); known.slots > most) {
    refuse_word(place, host.name, fmt::format("its slots add up to {}, and it may have {}", *known.slots, most));
  }
}

const Host* HostSet::find(std::string_view name) const {
  const std::string identity = identity_of(name);
  for (const auto candidate :
       {positions_.find(identity), positions_.find(without_domain(identity)), positions_.lower_bound(identity + '.')}) {
    if (candidate != positions_.end() && is_same_host(candidate->first, identity)) return &hosts_[candidate->second];
  }
  return nullptr;
}

}  // namespace rondo::launch
