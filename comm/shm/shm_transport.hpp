#pragma once

#include <memory>

#include "comm/base/by_process.hpp"
#include "comm/shm/inbox.hpp"
#include "comm/transport/transport.hpp"
#include "comm/wait/waiter.hpp"

namespace rondo::comm {

/// Moves frames between the processes of one node, through their inboxes. A get or put is one copy: through a mapping
/// if the peer's memory lies in a shared region, and otherwise by the kernel, where it allows that.
class ShmTransport final : public Transport {
 public:
  /// `waiter` and `memory` must outlive the transport. Without `single_copy` it exposes nothing.
  ShmTransport(std::shared_ptr<NodeMemory> node, ProcessId self, Waiter& waiter, MemoryRegistry& memory,
               bool single_copy);
  ShmTransport(const ShmTransport&) = delete;
  ShmTransport& operator=(const ShmTransport&) = delete;

  bool reaches(ProcessId process) { return peers_.contains(process) || find(process); }

  std::string_view name() const override { return "shm"; }
  /// Two copies through the inbox cost less than a rendezvous and a copy by the kernel, for all that fits a frame.
  /// Pieces are short enough for the receiver to copy one out while the sender copies the next ones in.
  FrameSizes sizes() const override { return {.eager_bytes = max_payload, .piece_bytes = 16 << 10}; }
  bool try_send(ProcessId to, const Header& header, ConstBytes payload) override;
  bool has_room_for(ProcessId to, std::size_t bytes) { return peer(to).inbox->has_room_for(bytes); }
  bool poll(FrameSink& sink);
  /// Tells whether no frame has arrived, and none is on its way in.
  bool is_empty() const { return inbox_.is_empty(); }

  Exposure expose(ProcessId process, const LocalMemory& memory, Access access) override;
  BytesMoved get(ProcessId process, const LocalMemory& into, const RemoteMemory& from, Handle id) override;
  BytesMoved put(ProcessId process, const LocalMemory& from, const RemoteMemory& into, Handle id) override;
  /// Makes every later get and put on this process fail, and waits for the puts that have begun.
  void abort_transfers() noexcept;
  /// Tells whether a get or put on that memory is likely to succeed.
  bool can_access(ProcessId process, const RemoteMemory& memory);

  /// A receiver opens an invitation. It is closed once: by the sender, who then helps, or by the receiver again.
  void open_invitation(Handle handle) { inbox_.open_invitation(handle); }
  bool try_close_invitation(ProcessId receiver, Handle handle) {
    return peer(receiver).inbox->close_invitation(handle);
  }

  /// Asks that whatever happens from now on wake this process. Refuses if a frame is already on its way in.
  bool announce_sleep() { return inbox_.try_raise_sleep_flag(); }
  void announce_waking() { inbox_.clear_sleep_flag(); }

  NodeMemory& node() const { return *node_; }
  bool is_in_forked_child() const { return ::getpid() != identity_.pid; }
  /// Call it after a change in shared memory that the process may be waiting for.
  void wake_if_asleep(ProcessId process);

 private:
  enum class KernelCopy : std::uint8_t { untried, works, refused };

  struct Peer {
    Inbox* inbox = nullptr;
    KernelCopy kernel_copy = KernelCopy::untried;
  };

  /// Maps the inbox of a process, if it is on this node.
  bool find(ProcessId process);
  Peer& peer(ProcessId process) {
    if (!reaches(process)) refuse(process);
    return peers_[process];
  }
  [[noreturn]] static void refuse(ProcessId process);
  bool try_copy(Access access, ProcessId process, Bytes local, const RemoteMemory& remote);

  std::shared_ptr<NodeMemory> node_;
  Waiter& waiter_;
  MemoryRegistry& memory_;
  bool single_copy_;
  /// A process of this node is entered on first contact.
  ByProcess<Peer> peers_;
  Inbox& inbox_;
  int position_;
  Inbox::Owner identity_;
};

}  // namespace rondo::comm
