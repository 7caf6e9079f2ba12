#include "tests/simulator/model_network.hpp"

namespace rondo::sim {

ModelNetwork::ModelNetwork(Cluster& cluster, comm::ProcessId self, int host, FibreWaiter& waiter,
                           const comm::Settings& settings)
    : cluster_(cluster),
      timeline_(cluster.timeline),
      self_(self),
      host_(host),
      waiter_(waiter),
      switchboard_(self, settings.connect_timeout_seconds, means()) {}

void ModelNetwork::go_away() {
  gone_ = true;
  for (const Frame& frame : std::exchange(arrived_, {})) end_of(frame.header.sender).note_read(self_);
}

comm::FrameSizes ModelNetwork::sizes(comm::ProcessId to) {
  // Far below the real ones, so that short tests reach every protocol.
  return carriers_[to] == Carrier::verbs ? comm::FrameSizes{1 << 10, 4 << 10} : comm::FrameSizes{4 << 10, 16 << 10};
}

bool ModelNetwork::try_send(comm::ProcessId to, const comm::Header& header, comm::ConstBytes payload) {
  if (!is_connected(to)) {
    connect(to);
    return false;
  }
  if (closed_) return true;
  if (Link& link = links_[to]; link.unread >= cluster_.weather.frames_per_link) {
    link.was_full = true;
    return false;
  }
  for (const std::size_t fact :
       {index_of(self_), index_of(to), static_cast<std::size_t>(header.kind), payload.size()}) {
    timeline_.record(fact);
  }
  carry(to, [this, to, frame = Frame{header, {payload.begin(), payload.end()}}]() mutable {
    gone_ || end_of(to).gone_ ? note_read(to) : end_of(to).take(std::move(frame));
    note_arrival();
  });
  return true;
}

bool ModelNetwork::poll(comm::FrameSink& sink) {
  const bool happened = !uncollected_.empty() || !arrived_.empty();
  for (const auto& [peer, carrier] : uncollected_) carriers_[peer] = carrier;
  uncollected_.clear();
  if (!arrived_.empty()) {
    const Frame frame = std::move(arrived_.front());
    arrived_.pop_front();
    end_of(frame.header.sender).note_read(self_);
    sink.deliver(frame.header, frame.payload);
  }
  return happened;
}

void ModelNetwork::carry(comm::ProcessId to, Timeline::Action arrive) {
  Link& link = links_[to];
  ++link.unread;
  ++on_the_wire_;
  timeline_.in_order(link.last_arrival, cluster_.weather.wire, std::move(arrive));
}

void ModelNetwork::note_arrival() {
  if (--on_the_wire_ == 0 && closed_) waiter_.wake();
}

void ModelNetwork::note_read(comm::ProcessId to) {
  const auto link = links_.find(to);
  if (std::exchange(link->second.was_full, false)) waiter_.wake();
  if (--link->second.unread == 0) links_.erase(link);
}

void ModelNetwork::take(Frame frame) {
  arrived_.push_back(std::move(frame));
  waiter_.wake();
}

}  // namespace rondo::sim
