#pragma once

#include <memory>
#include <span>

#include "comm/shm/shm_transport.hpp"
#include "comm/transport/transport.hpp"

namespace rondo::comm {

enum class Polling {
  /// Between spins, where a system call would slow the messages of shared memory severalfold.
  quick,
  thorough,
};

/// Sends each frame through shared memory if it can, and otherwise through the network.
class Router {
 public:
  /// Without `share_memory`, only frames to this very process stay off the network.
  Router(std::shared_ptr<NodeMemory> node, ProcessId self, Waiter& waiter, bool share_memory,
         std::unique_ptr<Network> network)
      : self_(self), share_memory_(share_memory), shm_(std::move(node), self, waiter), network_(std::move(network)) {}

  ShmTransport& shm() { return shm_; }
  Network& network() { return *network_; }

  bool is_near(ProcessId process) { return (share_memory_ || process == self_) && shm_.reaches(process); }

  /// Maps no inbox, unlike asking `is_near` of each.
  bool are_near(std::span<const ProcessId> processes) const {
    const auto is_here = [&](ProcessId process) { return shm_.node().position_of(process) >= 0; };
    return share_memory_ && std::ranges::all_of(processes, is_here);
  }

  FrameSizes sizes(ProcessId to) { return is_near(to) ? shm_.sizes(to) : network_->sizes(to); }

  bool try_send(ProcessId to, const Header& header, ConstBytes payload) {
    if (is_near(to)) return shm_.try_send(to, header, payload);
    polls_since_traffic_ = 0;
    return network_->try_send(to, header, payload);
  }

  bool poll(FrameSink& sink, Polling polling) {
    const bool happened = shm_.poll(sink);
    const bool is_busy = ++polls_since_traffic_ < polls_while_busy;
    const bool is_due =
        polling == Polling::thorough || ++quick_polls_ % (is_busy ? glances_per_look : quiet_spell) == 0;
    if (!(is_due ? network_->poll(sink) : is_busy && network_->glance(sink))) return happened;
    polls_since_traffic_ = 0;
    return true;
  }

 private:
  /// Quick polls include the network for this long after it has carried anything, and then only now and then.
  static constexpr std::uint64_t polls_while_busy = 256;
  static constexpr std::uint64_t quiet_spell = 256;
  static constexpr std::uint64_t glances_per_look = 8;

  ProcessId self_;
  bool share_memory_;
  ShmTransport shm_;
  std::unique_ptr<Network> network_;
  std::uint64_t polls_since_traffic_ = polls_while_busy;
  std::uint64_t quick_polls_ = 0;
};

}  // namespace rondo::comm
