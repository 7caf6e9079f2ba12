#include "comm/connect/address_table.hpp"

#include <algorithm>
#include <bit>

namespace rondo::comm {
namespace {

/// What a `PackedAddress` holds. Each name ends with a NUL.
struct AddressFields {
  ProcessId process;
  std::uint16_t port;
  std::uint16_t address_count;
  std::array<char, 82> host;
  std::array<char, 82> stack;
  std::array<Address, 20> addresses;
};
static_assert(sizeof(AddressFields) == sizeof(PackedAddress));

}  // namespace

void AddressTable::add(const PeerDirectory& directory) {
  const std::scoped_lock lock(mutex_);
  const HostAddresses& host =
      hosts_.try_emplace({directory.host.host, directory.host.stack}, directory.host).first->second;
  for (const auto [process, port] : directory.peers) entries_[process] = {&host, port};
}

void AddressTable::add(const PackedAddress& packed) {
  const auto fields = std::bit_cast<AddressFields>(packed);
  if (fields.port == 0) return;
  const auto text = [](const auto& name) { return std::string(name.begin(), std::ranges::find(name, '\0')); };
  const auto addresses =
      std::span(fields.addresses).first(std::min<std::size_t>(fields.address_count, fields.addresses.size()));
  add(PeerDirectory{{text(fields.host), text(fields.stack), {addresses.begin(), addresses.end()}},
                    {{fields.process, fields.port}}});
}

std::optional<AddressTable::Entry> AddressTable::find(ProcessId process) {
  const std::scoped_lock lock(mutex_);
  return entries_.contains(process) ? std::optional(entries_[process]) : std::nullopt;
}

PackedAddress AddressTable::pack(ProcessId process) {
  const std::optional<Entry> entry = find(process);
  if (!entry) return {};
  const auto& [host, stack, addresses] = *entry->host;
  AddressFields fields{process, entry->port, static_cast<std::uint16_t>(addresses.size()), {}, {}, {}};
  const bool fits = host.size() < fields.host.size() && stack.size() < fields.stack.size() &&
                    addresses.size() <= fields.addresses.size();
  if (!fits) return {};
  std::ranges::copy(host, fields.host.begin());
  std::ranges::copy(stack, fields.stack.begin());
  std::ranges::copy(addresses, fields.addresses.begin());
  return std::bit_cast<PackedAddress>(fields);
}

}  // namespace rondo::comm
