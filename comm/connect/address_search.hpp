#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "comm/connect/host_addresses.hpp"

namespace rondo::comm {

/// Searches for an address that leads to one host. It tries each in turn, and keeps the first on which a handshake
/// succeeds.
class AddressSearch {
 public:
  /// An address in the subnet that has led to another host is tried first.
  AddressSearch(const HostAddresses& from, const HostAddresses& to, const std::optional<Address>& working_elsewhere)
      : candidates_(routes(from, to)) {
    if (!working_elsewhere) return;
    std::ranges::stable_partition(candidates_,
                                  [&](const Address& each) { return working_elsewhere->subnet_holds(each); });
  }

  bool is_exhausted() const { return candidates_.empty(); }
  /// Tells whether there is no other address to turn to.
  bool is_settled() const { return candidates_.size() == 1; }
  const Address& address() const { return candidates_.front(); }

  void note_success(const Address& address) { candidates_ = {address}; }
  void note_failure(const Address& address) {
    if (address.bytes == candidates_.front().bytes) std::ranges::rotate(candidates_, candidates_.begin() + 1);
  }

 private:
  std::vector<Address> candidates_;
};

}  // namespace rondo::comm
