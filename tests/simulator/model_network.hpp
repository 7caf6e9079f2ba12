#pragma once

#include <deque>
#include <unordered_map>

#include "comm/connect/connection_manager.hpp"
#include "comm/transport/transport.hpp"
#include "tests/simulator/fibre_waiter.hpp"
#include "tests/simulator/scenario.hpp"

namespace rondo::sim {

class ModelNetwork;

/// What the processes' ends of the network share.
struct Cluster {
  Timeline& timeline;
  Conditions conditions;
  /// The index is the id of the process.
  std::vector<ModelNetwork*> ends = {};
  std::vector<HostCounts> hosts = {};
};

/// One process's end of the network. It stands for the kernel, the sockets and the card. The real `ConnectionManager`
/// decides when to connect. A peer that cannot be reached is an exception on the timeline.
class ModelNetwork final : public comm::Network {
 public:
  ModelNetwork(Cluster& cluster, comm::ProcessId self, int host, FibreWaiter& waiter, const comm::Settings& settings);

  /// Ends the process, and loses the frames that it had on their way.
  void shut_down();
  bool is_gone() const { return gone_; }

  bool poll(comm::FrameSink& sink) override;
  void abort_transfers() noexcept override { has_aborted_ = true; }

  void connect(comm::ProcessId peer) override { manager_.request(peer); }
  comm::Transport* transport_to(comm::ProcessId peer) override;
  void announce_sleep() override {}
  void close() override { closed_ = true; }
  bool drained() const override { return on_the_wire_ == 0; }

 private:
  enum class TransportKind : std::uint8_t { none, tcp, verbs };

  // The sizes of these two are far below the real ones, so that short tests reach every protocol.

  struct Tcp : comm::Transport {
    explicit Tcp(ModelNetwork& owner) : network(owner) {}
    std::string_view name() const override { return "tcp"; }
    comm::FrameSizes sizes() const override { return {4 << 10, 16 << 10}; }
    bool try_send(comm::ProcessId to, const comm::Header& header, comm::ConstBytes payload) override {
      return network.try_send(to, header, payload);
    }

    ModelNetwork& network;
  };

  struct Verbs final : Tcp {
    using Tcp::Tcp;
    std::string_view name() const override { return "verbs"; }
    comm::FrameSizes sizes() const override { return {1 << 10, 4 << 10}; }
    comm::Exposure expose(comm::ProcessId peer, const comm::LocalMemory& memory, comm::Access access) override;
    comm::BytesMoved get(comm::ProcessId peer, const comm::LocalMemory& into, const comm::RemoteMemory& from,
                         comm::Handle id) override;
    comm::BytesMoved put(comm::ProcessId peer, const comm::LocalMemory& from, const comm::RemoteMemory& into,
                         comm::Handle id) override;
  };

  struct Frame {
    comm::Header header;
    std::vector<std::byte> payload;
  };

  /// The way to one peer. It exists only while something on it is unread, so that a full mesh fits in memory.
  struct Link {
    double last_arrival = 0;
    int unread = 0;
    bool was_full = false;
  };

  /// A connect that the other kernel has yet to accept.
  struct Syn {
    comm::ProcessId peer;
    double deadline;
    double repeat_seconds = 1;
  };

  ModelNetwork& end_of(comm::ProcessId process) const { return *cluster_.ends[index_of(process)]; }
  HostCounts& host() const { return cluster_.hosts[host_]; }

  /// Each call leads to one `note_arrival` and one `note_read`.
  void transmit(comm::ProcessId to, std::size_t bytes, Timeline::Action arrive);
  void note_arrival();
  void note_read(comm::ProcessId to);
  void take(Frame frame);
  bool try_send(comm::ProcessId to, const comm::Header& header, comm::ConstBytes payload);
  bool fails_to_register() { return timeline_.random().chance(cluster_.conditions.unregistered_chance); }
  comm::BytesMoved transfer(comm::ProcessId peer, comm::ConstBytes from, std::byte* to, comm::Handle id);

  // The steps of a connect are in model_connects.cpp.
  comm::ConnectionManager::Callbacks callbacks();
  void start_attempt(comm::ProcessId peer, double connect_seconds);
  void transmit_syn(Syn syn, double at_time);
  void receive_syn(ModelNetwork& caller, Syn syn);
  void answer(ModelNetwork& caller);
  bool take_endpoints(const ModelNetwork& peer) const;
  void receive_reply(ModelNetwork& listener, TransportKind transport);
  void fail_attempt(comm::ProcessId peer, double at_time, const char* reason);
  void publish(comm::ProcessId peer, TransportKind transport);

  Cluster& cluster_;
  Timeline& timeline_;
  comm::ProcessId self_;
  int host_;
  FibreWaiter& waiter_;
  comm::ConnectionManager manager_;

  int accept_queue_length_ = 0;
  double answering_until_ = 0;
  /// As with real connections, the process learns of them only when it polls.
  std::vector<std::pair<comm::ProcessId, TransportKind>> uncollected_;
  comm::ByProcess<TransportKind> transports_;
  Tcp tcp_{*this};
  Verbs verbs_{*this};

  std::unordered_map<comm::ProcessId, Link> links_;
  std::deque<Frame> arrived_;
  std::deque<std::pair<comm::Handle, std::size_t>> completed_transfers_;
  int on_the_wire_ = 0;
  bool has_aborted_ = false;
  bool closed_ = false;
  bool gone_ = false;
};

}  // namespace rondo::sim
