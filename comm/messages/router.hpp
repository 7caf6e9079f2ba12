#pragma once

#include <memory>
#include <span>

#include "comm/shm/shm_transport.hpp"
#include "comm/transport/transport.hpp"

namespace rondo::comm {

enum class Polling {
  /// A quick poll comes between spins, where a system call would slow the messages of shared memory severalfold.
  quick,
  thorough,
};

/// Sends each frame through shared memory if it can, and otherwise through the network.
class Router {
 public:
  Router(std::shared_ptr<NodeMemory> node, ProcessId self, const Settings& settings, Waiter& waiter,
         MemoryRegistry& memory, std::unique_ptr<Network> network)
      : self_(self),
        share_memory_(settings.transports.shm),
        share_regions_(settings.single_copy && node->can_hold_regions()),
        shm_(std::move(node), self, waiter, memory, settings.single_copy),
        network_(std::move(network)) {}

  ShmTransport& shm() { return shm_; }
  Network& network() { return *network_; }

  /// Even with shared memory off, a process reaches itself through its inbox.
  bool is_local(ProcessId process) { return (share_memory_ || process == self_) && shm_.reaches(process); }

  /// Unlike asking `is_local` of each, this maps no inbox.
  bool are_local(std::span<const ProcessId> processes) const {
    const auto is_here = [&](ProcessId process) { return shm_.node().position_of(process) >= 0; };
    return share_memory_ && std::ranges::all_of(processes, is_here);
  }

  bool shares_regions_with(ProcessId process) const { return share_regions_ && are_local({&process, 1}); }

  Transport& transport_to(ProcessId peer) {
    if (is_local(peer)) return shm_;
    polls_since_traffic_ = 0;
    Transport* connected = network_->transport_to(peer);
    return connected != nullptr ? *connected : unconnected_;
  }

  // These two are on the path of a short message, so they reach shared memory without a virtual call.

  FrameSizes sizes(ProcessId to) { return is_local(to) ? shm_.sizes() : transport_to(to).sizes(); }

  bool try_send(ProcessId to, const Header& header, ConstBytes payload) {
    return is_local(to) ? shm_.try_send(to, header, payload) : transport_to(to).try_send(to, header, payload);
  }

  bool poll(FrameSink& sink, Polling polling) {
    const bool happened = shm_.poll(sink);
    const bool is_busy = ++polls_since_traffic_ < polls_while_busy;
    const bool is_due = polling == Polling::thorough ||
                        ++quick_polls_ % (is_busy ? quick_polls_when_busy : quick_polls_when_quiet) == 0;
    if (!(is_due ? network_->poll(sink) : is_busy && network_->poll_likeliest(sink))) return happened;
    polls_since_traffic_ = 0;
    return true;
  }

 private:
  /// Stands for the transport of a peer that is not connected yet. A frame starts the connection, and is refused.
  struct Unconnected final : Transport {
    explicit Unconnected(Network& owner) : network(owner) {}
    std::string_view name() const override { return "none"; }
    bool try_send(ProcessId to, const Header& /*header*/, ConstBytes /*payload*/) override {
      network.connect(to);
      return false;
    }

    Network& network;
  };

  /// Quick polls include the network for this long after it has carried anything, and then only now and then.
  static constexpr std::uint64_t polls_while_busy = 256;
  static constexpr std::uint64_t quick_polls_when_quiet = 256;
  static constexpr std::uint64_t quick_polls_when_busy = 8;

  ProcessId self_;
  bool share_memory_;
  bool share_regions_;
  ShmTransport shm_;
  std::unique_ptr<Network> network_;
  Unconnected unconnected_{*network_};
  std::uint64_t polls_since_traffic_ = polls_while_busy;
  std::uint64_t quick_polls_ = 0;
};

}  // namespace rondo::comm
