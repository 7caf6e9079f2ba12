#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace rondo {
class Communicator;
}

namespace rondo::comm {

struct LongLivedMemory;

/// Names a region to the ranks of its node, and may be sent to them. A later region may have the same handle.
struct RegionHandle {
  std::uint64_t address = 0;
  std::uint64_t bytes : 63 = 0;
  std::uint64_t is_shared : 1 = 0;

  bool operator==(const RegionHandle&) const = default;
};

/// Memory that one rank allocates, that the ranks of its node can map, and that the network can read and write.
///
/// It starts as zeros, and takes pages only where it is touched. From 2 MiB on it is aligned for huge pages. Copies
/// share the memory, and the last one returns it to the system. The owner must keep it until every rank that was given
/// the handle has said, by a message, that it is done. If an exception destroys it instead, its pages stay as they are
/// until the process ends, so that a reader neither fails first nor reads other data.
class Region {
 public:
  Region() = default;
  /// The call is not collective. The memory is private unless another of `ranks` shares memory with this one.
  Region(const Communicator& ranks, std::size_t bytes);

  std::byte* data() const { return data_; }
  std::size_t size() const { return size_; }
  RegionHandle handle() const;

 private:
  std::shared_ptr<LongLivedMemory> memory_;
  std::byte* data_ = nullptr;
  std::size_t size_ = 0;
};

/// Tells whether this rank and `rank` can map each other's regions. Both get the same answer without a message.
bool shares_memory(const Communicator& ranks, int rank);

/// Returns the start of a region of the rank `owner`, or null if it is empty. The mapping is cached. A later call
/// unmaps it, once the owner has freed the region or ended, and no such pointer is left.
std::shared_ptr<std::byte> map_region(const Communicator& ranks, int owner, RegionHandle region);

/// What one process has done so far, on all its communicators.
struct Traffic {
  /// The messages that it has sent, including those of collectives.
  std::uint64_t messages = 0;
  std::uint64_t message_bytes = 0;
  /// The bytes that it has moved straight between two ranks' buffers, by get or put.
  std::uint64_t direct_bytes = 0;
  /// How often it has had to map another rank's region.
  std::uint64_t mappings = 0;
};

Traffic traffic_of(const Communicator& ranks);

}  // namespace rondo::comm
