#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "comm/base/by_process.hpp"
#include "comm/connect/peer_directory.hpp"
#include "comm/transport/transport.hpp"

namespace rondo::comm {

/// The addresses that a rank or an agent has learnt so far. Any thread may use it.
class AddressTable {
 public:
  struct Entry {
    /// The processes of a host share this, and it never changes.
    const HostAddresses* host = nullptr;
    std::uint16_t port = 0;
  };

  void add(const PeerDirectory& directory);
  void add(const PackedAddress& packed);
  std::optional<Entry> find(ProcessId process);
  /// An address that is too long to pack counts as not known.
  PackedAddress pack(ProcessId process);

 private:
  std::mutex mutex_;
  /// The key is the name of the host and of its network stack.
  std::map<std::pair<std::string, std::string>, HostAddresses> hosts_;
  ByProcess<Entry> entries_;
};

}  // namespace rondo::comm
