#pragma once

#include <optional>

#include "comm/tcp/tcp_transport.hpp"
#include "comm/transport/transport.hpp"
#include "comm/verbs/verbs_transport.hpp"
#include "comm/wait/waiter.hpp"

namespace rondo::comm {

class Connector;

/// The real network. It asks the connector for connections, and gives each to the transport that carries it.
/// Until there is one, it holds no descriptor and polling it makes no system call.
class ClusterNetwork final : public Network {
 public:
  /// `connector` must last until the fabric is drained.
  ClusterNetwork(Connector& connector, Waiter& waiter, const Settings& settings);

  FrameSizes sizes(ProcessId to) override;
  bool try_send(ProcessId to, const Header& header, ConstBytes payload) override;
  bool poll(FrameSink& sink) override;
  Exposure expose(ProcessId peer, const LocalMemory& memory, Access access) override;
  BytesMoved get(ProcessId peer, const LocalMemory& into, const RemoteMemory& from, Handle id) override;
  BytesMoved put(ProcessId peer, const LocalMemory& from, const RemoteMemory& into, Handle id) override;
  void abort_transfers() noexcept override;

  bool poll_likeliest(FrameSink& sink) override;
  void connect(ProcessId peer) override;
  bool is_connected(ProcessId peer) override { return peers_[peer].transport != nullptr; }
  std::string_view transport_to(ProcessId peer) override;
  void announce_sleep() override;
  void close() override;
  bool drained() const override { return (!tcp_ || tcp_->drained()) && (!verbs_ || verbs_->drained()); }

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
  std::optional<VerbsTransport> verbs_;
  bool closed_ = false;
};

}  // namespace rondo::comm
