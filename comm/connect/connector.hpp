#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "comm/connect/address_search.hpp"
#include "comm/connect/address_table.hpp"
#include "comm/connect/connect_attempt.hpp"
#include "comm/connect/connection_manager.hpp"
#include "comm/connect/listener.hpp"
#include "comm/connect/negotiator.hpp"

namespace rondo::comm {

/// Makes a process's connections on its service thread, so that it accepts them while it computes, and hands them to
/// the thread that communicates. A peer that cannot be reached is an exception on the event loop.
class Connector {
 public:
  /// The transport that a process has beside TCP.
  enum class DeviceKind : std::uint8_t { none, verbs, fabric };

  /// Both are called on the service thread.
  struct Callbacks {
    /// It asks where the peer listens, and leads to `add_addresses` once that is known.
    std::function<void(ProcessId peer)> look_up;
    std::function<void(ProcessId peer)> on_connected;
  };

  /// Returns what a process needs for this many connections, with a margin for its standard streams and the runtime.
  static std::int64_t descriptors_for(std::int64_t peers) { return peers + Listener::descriptors + 32; }
  /// Each rank listens on one. Connections to different listeners may share a local port, and at most a host's ranks
  /// connect from it to one listener.
  static std::int64_t local_ports_for(std::int64_t ranks_of_host) { return 2 * ranks_of_host + 1; }

  Connector(asio::io_context& loop, ProcessId self, const Settings& settings);

  ProcessId self() const { return self_; }
  AddressTable& addresses() { return addresses_; }

  // These calls are for the service thread.

  /// Opens the best RDMA device that the settings allow, for the connections that are made from now on. Throws an
  /// `Error` that says why it cannot. `on_fallback` is told why two ranks that both have a device stay on TCP.
  OpenedDevice open_device(const DeviceUsers& users, const Secret& secret, const OnFallback& on_fallback);
  /// Opens the process's one port. `here` is its host.
  std::uint16_t listen(const Secret& secret, PortRange ports, HostAddresses here, Callbacks callbacks);
  void add_addresses(const PeerDirectory& more);

  // These calls are for the thread that communicates.

  /// `wake` is called when connections await collection. Set it before `listen`.
  void on_connection(std::function<void()> wake) { wake_ = std::move(wake); }
  /// Call it before `listen`. `counts` is borrowed.
  void count_in(ConnectionCounts& counts) { counts_ = &counts; }
  void request(ProcessId peer);
  bool has_connections() const { return has_connections_.load(std::memory_order_relaxed); }
  std::vector<PeerConnection> collect();
  /// Returns the transport of the collected connections that have no socket.
  std::shared_ptr<RdmaTransport> rdma_transport() const { return negotiator_->transport(); }
  /// Throws on the event loop, once the agents have had time to name a better cause, such as the death of a rank.
  void report_failure(const std::string& what);

 private:
  const std::string& host_of(ProcessId peer) { return addresses_.find(peer)->host->host; }
  void connect_or_look_up(ProcessId peer);
  AddressSearch& search_for(ProcessId peer);
  void start_attempt(ProcessId peer, double connect_seconds);
  void finish_attempt(ProcessId peer, const Address& address, ConnectAttempt::Outcome outcome);
  Listener::Answer answer(const HandshakePayload& payload);
  void choose_transport(PeerConnection connection, Role role, DeviceKind of_peer);
  void publish(PeerConnection connection);
  void after(double seconds, const std::function<void()>& action);

  asio::io_context& loop_;
  ProcessId self_;
  Settings settings_;
  Secret secret_;
  std::optional<Listener> listener_;
  ConnectionManager manager_;
  std::unique_ptr<Negotiator> negotiator_;
  DeviceKind device_kind_ = DeviceKind::none;
  OnFallback on_fallback_;

  HostAddresses here_;
  Callbacks callbacks_;
  AddressTable addresses_;
  /// These peers were requested before their addresses were known, or before this process listened.
  std::set<ProcessId> waiting_;
  std::unordered_map<const HostAddresses*, AddressSearch> searches_;
  std::optional<Address> last_working_;

  std::function<void()> wake_;
  ConnectionCounts* counts_ = nullptr;
  std::mutex mutex_;
  std::vector<PeerConnection> connections_;
  std::atomic<bool> has_connections_ = false;
};

}  // namespace rondo::comm
