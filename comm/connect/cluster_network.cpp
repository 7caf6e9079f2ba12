#include "comm/connect/cluster_network.hpp"

#include "comm/connect/connector.hpp"

namespace rondo::comm {

ClusterNetwork::ClusterNetwork(Connector& connector, Waiter& waiter, const Settings& settings)
    : connector_(connector), waiter_(waiter), host_timeout_seconds_(settings.host_timeout_seconds) {
  connector.on_connection([&waiter] { waiter.wake_self(); });
}

bool ClusterNetwork::poll(FrameSink& sink) {
  const bool connected = collect_connections();
  const bool received = verbs_ && verbs_->poll(sink);
  return (tcp_ && tcp_->poll(sink)) || received || connected;
}

bool ClusterNetwork::poll_likeliest(FrameSink& sink) {
  const bool received = verbs_ && verbs_->poll(sink);
  return (tcp_ && tcp_->poll_likeliest(sink)) || received;
}

void ClusterNetwork::connect(ProcessId peer) {
  if (!std::exchange(peers_[peer].requested, true)) connector_.request(peer);
}

void ClusterNetwork::announce_sleep() {
  if (verbs_) verbs_->device().arm_completion_queue();
}

void ClusterNetwork::abort_transfers() noexcept {
  if (verbs_) verbs_->abort_transfers();
}

void ClusterNetwork::close() {
  closed_ = true;
  if (tcp_) tcp_->close();
  if (verbs_) verbs_->close();
}

bool ClusterNetwork::collect_connections() {
  if (!connector_.has_connections()) return false;
  const auto report_failure = [this](const std::string& what) { connector_.report_failure(what); };
  for (auto& [peer, host, queue_pair, socket] : connector_.collect()) {
    if (queue_pair) {
      if (!verbs_)
        waiter_.watch(
            verbs_.emplace(connector_.self(), connector_.completions(), report_failure).device().wake_descriptor());
      verbs_->add(peer, std::move(host), std::move(*queue_pair));
      peers_[peer].transport = &*verbs_;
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
