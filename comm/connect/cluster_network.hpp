#pragma once

#include <optional>

#include "comm/base/by_process.hpp"
#include "comm/rdma/rdma_transport.hpp"
#include "comm/tcp/tcp_transport.hpp"
#include "comm/wait/waiter.hpp"

namespace rondo::comm {

class Connector;

/// The network of a real job, as opposed to the simulator's. It asks the connector for connections, and gives each to
/// its transport. Until there is one, it holds no descriptor and polling it makes no system call.
class ClusterNetwork final : public Network {
 public:
  /// `connector` must last until the network is drained.
  ClusterNetwork(Connector& connector, Waiter& waiter, const Settings& settings);

  void connect(ProcessId peer) override;
  Transport* transport_to(ProcessId peer) override { return peers_[peer].transport; }
  PackedAddress address_of(ProcessId peer) override;
  void add_address(const PackedAddress& address) override;
  bool poll(FrameSink& sink) override;
  bool poll_likeliest(FrameSink& sink) override;
  void announce_sleep() override;
  void abort_transfers() noexcept override;
  void close() override;
  bool drained() const override { return (!tcp_ || tcp_->drained()) && (!rdma_ || rdma_->drained()); }

 private:
  struct Peer {
    Transport* transport = nullptr;
    bool requested = false;
  };

  bool collect_connections();

  Connector& connector_;
  Waiter& waiter_;
  double host_timeout_seconds_;
  ByProcess<Peer> peers_;
  std::optional<TcpTransport> tcp_;
  std::shared_ptr<RdmaTransport> rdma_;
  bool closed_ = false;
};

}  // namespace rondo::comm
