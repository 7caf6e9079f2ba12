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
  Weather weather;
  /// By process.
  std::vector<ModelNetwork*> ends = {};
  std::vector<HostTally> hosts = {};
};

/// One process's end of the network. It stands for the kernel, the sockets and the card; whom to call, when, and for
/// how long is left to the real `ConnectionManager`. A peer that cannot be reached is an exception on the timeline.
class ModelNetwork final : public comm::Network {
 public:
  ModelNetwork(Cluster& cluster, comm::ProcessId self, int host, FibreWaiter& waiter, const comm::Settings& settings);

  /// The process has gone, and what it had on its way with it.
  void go_away();
  bool is_gone() const { return gone_; }

  comm::FrameSizes sizes(comm::ProcessId to) override;
  bool try_send(comm::ProcessId to, const comm::Header& header, comm::ConstBytes payload) override;
  bool poll(comm::FrameSink& sink) override;

  void connect(comm::ProcessId peer) override { switchboard_.want(peer); }
  bool is_connected(comm::ProcessId peer) override { return carriers_[peer] != Carrier::none; }
  std::string_view transport_to(comm::ProcessId peer) override {
    return carriers_[peer] == Carrier::verbs ? "verbs" : "tcp";
  }
  void announce_sleep() override {}
  std::shared_ptr<void> pin(comm::ConstBytes /*buffer*/) override { return nullptr; }
  void close() override { closed_ = true; }
  bool drained() const override { return on_the_wire_ == 0; }

 private:
  enum class Carrier : std::uint8_t { none, tcp, verbs };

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

  /// A call that the other kernel has yet to take.
  struct Dial {
    comm::ProcessId peer;
    double deadline;
    double repeat_seconds = 1;
  };

  ModelNetwork& end_of(comm::ProcessId process) const { return *cluster_.ends[index_of(process)]; }
  HostTally& host() const { return cluster_.hosts[host_]; }

  /// Each leads to one `note_arrival` and one `note_read`.
  void carry(comm::ProcessId to, Timeline::Action arrive);
  void note_arrival();
  void note_read(comm::ProcessId to);
  void take(Frame frame);

  // The steps of a call: see model_calls.cpp.
  comm::ConnectionManager::Callbacks means();
  void dial(comm::ProcessId peer, double connect_seconds);
  void send_syn(Dial dial, double at_time);
  void hear_syn(ModelNetwork& caller, Dial dial);
  void answer(ModelNetwork& caller);
  bool take_endpoints(const ModelNetwork& peer) const;
  void hear_reply(ModelNetwork& listener, Carrier carrier);
  void fail_call(comm::ProcessId peer, double at_time, const char* reason);
  void hand_over(comm::ProcessId peer, Carrier carrier);

  Cluster& cluster_;
  Timeline& timeline_;
  comm::ProcessId self_;
  int host_;
  FibreWaiter& waiter_;
  comm::ConnectionManager switchboard_;

  int queued_calls_ = 0;
  double answering_until_ = 0;
  /// As with real connections, the process learns of them only when it polls.
  std::vector<std::pair<comm::ProcessId, Carrier>> uncollected_;
  comm::ByProcess<Carrier> carriers_;

  std::unordered_map<comm::ProcessId, Link> links_;
  std::deque<Frame> arrived_;
  int on_the_wire_ = 0;
  bool closed_ = false;
  bool gone_ = false;
};

}  // namespace rondo::sim
