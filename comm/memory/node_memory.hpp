#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <unordered_map>

#include "comm/base/process_id.hpp"
#include "topology/base/descriptor.hpp"

namespace rondo::comm {

class Inbox;

inline constexpr std::size_t cache_line = 64;
inline constexpr int max_processes_per_node = 4096;

/// How busy the node is now. The agent writes the counts; waiting ranks read them and write `cpus`.
/// All are hints that publish nothing else, so any order of memory will do.
struct NodeLoad {
  struct alignas(cache_line) Cpu {
    std::atomic<ProcessId> last_waiter;
    /// When a waiting rank last had this CPU, and the sum of the long gaps between such times. Both in clock ticks.
    std::atomic<std::int64_t> last_turn;
    std::atomic<std::int64_t> lost;
  };

  std::atomic<int> live_ranks;
  /// The hardware threads that those ranks may use between them.
  std::atomic<int> usable_cpus;
  std::array<Cpu, 1024> cpus;
};

/// What the node's ranks hold of its RDMA devices.
struct EndpointUse {
  std::atomic<std::int64_t> queue_pairs;
  std::atomic<std::int64_t> locked_bytes;
};

/// A part of the node's memory. It means the same in every process.
struct Segment {
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
};

struct Unmap {
  std::size_t bytes = 0;
  void operator()(void* address) const;
};

/// A segment as this process sees it.
template <class T>
using Mapping = std::unique_ptr<T, Unmap>;

/// The memory that a node's processes share: one sparse, nameless file, which vanishes with the last of them.
///
/// The agent creates it and every rank inherits its descriptor. Any of them may allocate a segment and tell others its
/// offset. Segments start as zeros, which must be a valid state of whatever lives in them, and take memory only where
/// they are touched.
class NodeMemory {
 public:
  /// Creates the memory of a new node. Its descriptor closes on exec.
  NodeMemory();
  /// Joins the memory that another process created.
  explicit NodeMemory(Descriptor file);

  int descriptor() const { return file_.get(); }
  NodeLoad& load();
  EndpointUse& endpoint_use();
  pid_t creator() const;

  Segment allocate(std::size_t bytes);
  /// Gives a segment's memory back to the system. Its offset is never used again.
  void release(Segment segment) noexcept;
  template <class T>
  Mapping<T> map(Segment segment) {
    return Mapping<T>(static_cast<T*>(map_bytes(segment)), Unmap{segment.bytes});
  }

  /// Gives a process an inbox. The creator calls it, in the order of the ids, before it starts any process that may
  /// write there, so that no rank ever waits for another to start.
  void add_process(ProcessId process);
  /// Frees the inbox of a process that has ended.
  void remove_process(ProcessId process);
  /// The inbox of a process, mapped on first use, or null if it is not on this node.
  Inbox* find_inbox(ProcessId process);
  /// Processes by the order of their enrolment. One that is not on this node has position -1.
  int position_of(ProcessId process) const;
  ProcessId process_at(int position) const;

 private:
  struct Directory;
  void* map_bytes(Segment segment);
  void grow_to(std::uint64_t bytes);

  Descriptor file_;
  Mapping<Directory> directory_;
  std::unordered_map<ProcessId, Mapping<Inbox>> inboxes_;
};

}  // namespace rondo::comm
