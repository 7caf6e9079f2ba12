#pragma once

#include <memory>
#include <optional>

#include "comm/memory/node_memory.hpp"
#include "comm/shm/inbox.hpp"
#include "comm/transport/transport.hpp"
#include "comm/wait/waiter.hpp"

namespace rondo::comm {

/// Moves frames between the processes of one node, through their inboxes.
class ShmTransport final : public Transport {
 public:
  /// `waiter` must outlive the transport.
  ShmTransport(std::shared_ptr<NodeMemory> node, ProcessId self, Waiter& waiter);
  ShmTransport(const ShmTransport&) = delete;
  ShmTransport& operator=(const ShmTransport&) = delete;

  bool reaches(ProcessId process) { return peers_[process].inbox != nullptr || find(process); }

  /// Pieces are short enough for the receiver to copy one out while the sender copies the next ones in.
  FrameSizes sizes(ProcessId /*to*/) override { return {.eager_bytes = 16 << 10, .piece_bytes = 16 << 10}; }
  bool try_send(ProcessId to, const Header& header, ConstBytes payload) override;
  bool poll(FrameSink& sink) override;
  /// Whether no frame has arrived, and none is on its way in.
  bool is_empty() const { return inbox_.is_empty(); }

  /// Whether the system lets this process copy straight out of another's memory, and into it.
  bool can_copy_with(ProcessId process);
  bool try_read(ProcessId from, std::uint64_t address, Bytes into);
  void open_invitation(Handle handle) { inbox_.open_invitation(handle); }
  bool try_withdraw_invitation(Handle handle) { return inbox_.close_invitation(handle); }
  /// Returns how many bytes it wrote, which is all or none, or nothing if the invitation has been withdrawn.
  std::optional<std::size_t> write_invited(ProcessId to, Handle invitation, std::uint64_t address, ConstBytes bytes);
  /// Makes every read of this process's memory fail from now on, and returns once nobody writes into it, which takes
  /// one copy at most.
  void abort_transfers();

  /// Asks that whatever happens from now on wake this process. Refuses if a frame is already on its way in.
  bool announce_sleep() { return inbox_.try_raise_sleep_flag(); }
  void announce_waking() { inbox_.clear_sleep_flag(); }

  NodeMemory& node() const { return *node_; }
  /// Wakes a process if it is asleep, after a change in shared memory that it may be waiting for.
  void rouse(ProcessId process);

 private:
  enum class Readable : std::uint8_t { untried, yes, no };

  struct Peer {
    Inbox* inbox = nullptr;
    Readable readable = Readable::untried;
  };

  /// Maps the inbox of a process, if it is on this node.
  bool find(ProcessId process);
  Peer& peer(ProcessId process) {
    if (!reaches(process)) refuse(process);
    return peers_[process];
  }
  [[noreturn]] static void refuse(ProcessId process);

  std::shared_ptr<NodeMemory> node_;
  Waiter& waiter_;
  /// Filled in on first contact.
  ByProcess<Peer> peers_;
  Inbox& inbox_;
  int position_;
  Inbox::Owner identity_;
};

}  // namespace rondo::comm
