#include "comm/net/fabric.hpp"

#include "comm/net/connector.hpp"

namespace rondo::comm {

Fabric::Fabric(Connector& connector, Waiter& waiter, const Settings& settings)
    : connector_(&connector), waiter_(waiter), host_timeout_seconds_(settings.host_timeout_seconds) {
  connector.on_connection([&waiter] { waiter.wake(waiter.address()); });
}

bool Fabric::try_send(ProcessId to, const Header& header, ConstBytes payload) {
  if (Transport* transport = peers_[to].transport) return transport->try_send(to, header, payload);
  connect(to);
  return false;
}

bool Fabric::poll(FrameSink& sink) {
  const bool connected = collect_connections();
  return (tcp_ && tcp_->poll(sink)) || connected;
}

void Fabric::connect(ProcessId peer) {
  if (connector_ != nullptr && !std::exchange(peers_[peer].requested, true)) connector_->request(peer);
}

void Fabric::close() {
  connector_ = nullptr;
  if (tcp_) tcp_->close();
}

bool Fabric::collect_connections() {
  if (connector_ == nullptr || !connector_->has_connections()) return false;
  for (Connector::Connection& connection : connector_->collect()) {
    if (!tcp_) waiter_.watch(tcp_.emplace(host_timeout_seconds_).descriptor());
    tcp_->add(connection.peer, std::move(connection.host), std::move(connection.socket));
    peers_[connection.peer].transport = &*tcp_;
  }
  return true;
}

}  // namespace rondo::comm
