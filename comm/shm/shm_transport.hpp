#pragma once

#include <memory>
#include <vector>

#include "comm/shm/inbox.hpp"
#include "comm/shm/node_memory.hpp"
#include "comm/transport.hpp"
#include "comm/wait/waiter.hpp"

namespace rondo::comm {

/// Moves frames between the processes of one node, through their inboxes.
class ShmTransport final : public Transport {
 public:
  /// `waiter` must outlive the transport.
  ShmTransport(std::shared_ptr<NodeMemory> node, ProcessId self, Waiter& waiter);
  ShmTransport(const ShmTransport&) = delete;
  ShmTransport& operator=(const ShmTransport&) = delete;

  bool try_send(ProcessId to, const Header& header, ConstBytes payload) override;
  bool poll(FrameSink& sink) override;
  bool try_read(ProcessId from, std::uint64_t address, Bytes into) override;
  bool announce_sleep() override { return inbox_.try_raise_sleep_flag(); }
  void announce_waking() override { inbox_.clear_sleep_flag(); }
  ShmTransport* shared_with(std::span<const ProcessId> processes) override;

  NodeMemory& node() const { return *node_; }
  /// Wakes a process if it is asleep, after a change in shared memory that it may be waiting for.
  void rouse(ProcessId process);

 private:
  enum class Readable : std::uint8_t { untried, yes, no };

  struct Peer {
    Inbox* inbox = nullptr;
    Readable readable = Readable::untried;
  };

  Peer& peer(ProcessId process);

  std::shared_ptr<NodeMemory> node_;
  Waiter& waiter_;
  /// By id, and filled in on first contact.
  std::vector<Peer> peers_;
  Inbox& inbox_;
  int position_;
  Inbox::Owner identity_;
};

}  // namespace rondo::comm
