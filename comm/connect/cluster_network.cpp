#include "comm/connect/cluster_network.hpp"

#include "comm/connect/connector.hpp"

namespace rondo::comm {

ClusterNetwork::ClusterNetwork(Connector& connector, Waiter& waiter, const Settings& settings)
    : connector_(connector), waiter_(waiter), host_timeout_seconds_(settings.host_timeout_seconds) {
  connector.on_connection([&waiter] { waiter.wake_self(); });
}

bool ClusterNetwork::poll(FrameSink& sink) {
  const bool connected = collect_connections();
  const bool received = rdma_ && rdma_->poll(sink);
  return (tcp_ && tcp_->poll(sink)) || received || connected;
}

bool ClusterNetwork::poll_likeliest(FrameSink& sink) {
  const bool received = rdma_ && rdma_->poll(sink);
  return (tcp_ && tcp_->poll_likeliest(sink)) || received;
}

void ClusterNetwork::connect(ProcessId peer) {
  if (!std::exchange(peers_[peer].requested, true)) connector_.request(peer);
}

PackedAddress ClusterNetwork::address_of(ProcessId peer) { return connector_.addresses().pack(peer); }

void ClusterNetwork::add_address(const PackedAddress& address) { connector_.addresses().add(address); }

void ClusterNetwork::announce_sleep() {
  if (rdma_) rdma_->announce_sleep();
}

void ClusterNetwork::abort_transfers() noexcept {
  if (rdma_) rdma_->abort_transfers();
}

void ClusterNetwork::close() {
  closed_ = true;
  if (tcp_) tcp_->close();
  if (rdma_) rdma_->close();
}

bool ClusterNetwork::collect_connections() {
  if (!connector_.has_connections()) return false;
  const auto report_failure = [this](const std::string& what) { connector_.report_failure(what); };
  for (auto& [peer, host, socket, add_to_transport] : connector_.collect()) {
    if (!socket) {
      if (!rdma_) waiter_.watch((rdma_ = connector_.rdma_transport())->wake_descriptor());
      add_to_transport();
      peers_[peer].transport = rdma_.get();
    } else {
      if (!tcp_) waiter_.watch(tcp_.emplace(host_timeout_seconds_, report_failure).descriptor());
      tcp_->add(peer, std::move(host), std::move(socket));
      peers_[peer].transport = &*tcp_;
    }
  }
  if (closed_) close();
  return true;
}

}  // namespace rondo::comm
