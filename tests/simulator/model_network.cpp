#include "tests/simulator/model_network.hpp"

namespace rondo::sim {
namespace {

/// These are far below the real lengths, so that short tests reach every step of the rendezvous.
constexpr std::size_t longest_exposure = 12 << 10;
constexpr std::size_t longest_transfer = 8 << 10;

std::byte* start_of(const comm::RemoteMemory& memory) {
  return reinterpret_cast<std::byte*>(memory.address);  // NOLINT(performance-no-int-to-ptr): fibres share addresses
}

}  // namespace

ModelNetwork::ModelNetwork(Cluster& cluster, comm::ProcessId self, int host, FibreWaiter& waiter,
                           const comm::Settings& settings)
    : cluster_(cluster),
      timeline_(cluster.timeline),
      self_(self),
      host_(host),
      waiter_(waiter),
      manager_(self, settings.connect_timeout_seconds, callbacks()) {}

void ModelNetwork::shut_down() {
  gone_ = true;
  for (const Frame& frame : std::exchange(arrived_, {})) end_of(frame.header.sender).note_read(self_);
}

comm::Transport* ModelNetwork::transport_to(comm::ProcessId peer) {
  if (transports_[peer] == TransportKind::none) return nullptr;
  return transports_[peer] == TransportKind::verbs ? &verbs_ : &tcp_;
}

bool ModelNetwork::try_send(comm::ProcessId to, const comm::Header& header, comm::ConstBytes payload) {
  if (closed_) return true;
  if (Link& link = links_[to]; link.unread >= cluster_.conditions.frames_per_link) {
    link.was_full = true;
    return false;
  }
  for (const std::size_t fact :
       {index_of(self_), index_of(to), static_cast<std::size_t>(header.kind), payload.size()}) {
    timeline_.record(fact);
  }
  transmit(to, sizeof header + payload.size(),
           [this, to, frame = Frame{header, {payload.begin(), payload.end()}}]() mutable {
             gone_ || end_of(to).gone_ ? note_read(to) : end_of(to).take(std::move(frame));
             note_arrival();
           });
  return true;
}

bool ModelNetwork::poll(comm::FrameSink& sink) {
  const bool happened = !uncollected_.empty() || !arrived_.empty() || !completed_transfers_.empty();
  for (const auto& [peer, transport] : uncollected_) transports_[peer] = transport;
  uncollected_.clear();
  for (const auto& [id, bytes] : std::exchange(completed_transfers_, {})) sink.complete(id, bytes);
  if (!arrived_.empty()) {
    const Frame frame = std::move(arrived_.front());
    arrived_.pop_front();
    end_of(frame.header.sender).note_read(self_);
    sink.deliver(frame.header, frame.payload);
  }
  return happened;
}

comm::Exposure ModelNetwork::Verbs::expose(comm::ProcessId /*peer*/, const comm::LocalMemory& memory,
                                           comm::Access access) {
  const auto address = reinterpret_cast<std::uint64_t>(memory.bytes.data());
  if (memory.long_lived) return {{address, memory.bytes.size()}};
  if (access != comm::Access::get || network.fails_to_register()) return {};
  return {{address, std::min(memory.bytes.size(), longest_exposure)}};
}

comm::BytesMoved ModelNetwork::Verbs::get(comm::ProcessId peer, const comm::LocalMemory& into,
                                          const comm::RemoteMemory& from, comm::Handle id) {
  return network.transfer(peer, {start_of(from), into.bytes.size()}, into.bytes.data(), id);
}

comm::BytesMoved ModelNetwork::Verbs::put(comm::ProcessId peer, const comm::LocalMemory& from,
                                          const comm::RemoteMemory& into, comm::Handle id) {
  return network.transfer(peer, from.bytes, start_of(into), id);
}

comm::BytesMoved ModelNetwork::transfer(comm::ProcessId peer, comm::ConstBytes from, std::byte* to, comm::Handle id) {
  if (fails_to_register()) return 0;
  const bool is_refused = fails_to_register();
  timeline_.after(timeline_.draw(cluster_.conditions.wire), [=, this] {
    const bool fails = is_refused || gone_ || has_aborted_ || end_of(peer).gone_ || end_of(peer).has_aborted_;
    const comm::ConstBytes moved = from.first(fails ? 0 : std::min(from.size(), longest_transfer));
    comm::move_bytes(moved, to);
    completed_transfers_.emplace_back(id, moved.size());
    waiter_.wake();
  });
  return std::nullopt;
}

void ModelNetwork::transmit(comm::ProcessId to, std::size_t bytes, Timeline::Action arrive) {
  Link& link = links_[to];
  ++link.unread;
  ++on_the_wire_;
  const Conditions& conditions = cluster_.conditions;
  double& sent = host().sending_until;
  sent = std::max(sent, timeline_.now()) + conditions.seconds_per_frame +
         static_cast<double>(bytes) / conditions.bytes_per_second;
  link.last_arrival = std::max(link.last_arrival, sent + timeline_.draw(conditions.wire));
  timeline_.at(link.last_arrival, std::move(arrive));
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
