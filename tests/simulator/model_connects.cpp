// How the model network makes a connection. As in Linux, a SYN that finds the listener's queue full is dropped, and is
// repeated after one second, and then two more.

#include <rondo/error.hpp>

#include "tests/simulator/model_network.hpp"

namespace rondo::sim {

comm::ConnectionManager::Callbacks ModelNetwork::callbacks() {
  return {.start_attempt = [this](comm::ProcessId peer, double seconds) { start_attempt(peer, seconds); },
          .after = [this](double seconds, Timeline::Action action) { timeline_.after(seconds, std::move(action)); },
          .seconds_now = [this] { return timeline_.now(); },
          .host_of = [this](comm::ProcessId peer) { return "host" + std::to_string(end_of(peer).host_); }};
}

void ModelNetwork::start_attempt(comm::ProcessId peer, double connect_seconds) {
  if (gone_) return;
  ++host().dials;
  if (++host().sockets > cluster_.conditions.sockets) return fail_attempt(peer, timeline_.now(), "Too many open files");
  transmit_syn({peer, timeline_.now() + connect_seconds}, timeline_.now());
}

void ModelNetwork::transmit_syn(Syn syn, double at_time) {
  const double arrival = at_time + timeline_.draw(cluster_.conditions.wire);
  if (arrival < syn.deadline) return timeline_.at(arrival, [this, syn] { end_of(syn.peer).receive_syn(*this, syn); });
  ++end_of(syn.peer).host().timeouts;
  fail_attempt(syn.peer, syn.deadline, "no answer");
}

void ModelNetwork::receive_syn(ModelNetwork& caller, Syn syn) {
  const Conditions& conditions = cluster_.conditions;
  if (gone_ || timeline_.random().chance(conditions.refusal_chance)) {
    ++host().refusals;
    return caller.fail_attempt(self_, timeline_.now() + timeline_.draw(conditions.wire), "Connection refused");
  }
  if (accept_queue_length_ == conditions.backlog) {
    ++host().overflows;
    return caller.transmit_syn({self_, syn.deadline, 2 * syn.repeat_seconds}, timeline_.now() + syn.repeat_seconds);
  }
  host().longest_queue = std::max(host().longest_queue, ++accept_queue_length_);
  answering_until_ = std::max({answering_until_, waiter_.stopped_until(), timeline_.now()}) + conditions.answer_seconds;
  timeline_.at(answering_until_, [this, &caller] { answer(caller); });
}

void ModelNetwork::answer(ModelNetwork& caller) {
  --accept_queue_length_;
  if (gone_ || caller.gone_ || host().sockets >= cluster_.conditions.sockets) {
    return caller.fail_attempt(self_, timeline_.now(), "it hung up");
  }
  TransportKind transport = TransportKind::none;
  if (manager_.accept(caller.self_)) {
    ++host().sockets;
    transport = take_endpoints(caller) ? TransportKind::verbs : TransportKind::tcp;
    publish(caller.self_, transport);
  }
  transmit(caller.self_, 0, [this, peer = caller.self_, transport] {
    end_of(peer).receive_reply(*this, transport);
    note_read(peer);
    note_arrival();
  });
}

bool ModelNetwork::take_endpoints(const ModelNetwork& peer) const {
  const int most = cluster_.conditions.endpoints;
  if (host().endpoints + (host_ == peer.host_ ? 2 : 1) > most || peer.host().endpoints == most) return false;
  ++host().endpoints;
  ++peer.host().endpoints;
  return true;
}

void ModelNetwork::receive_reply(ModelNetwork& listener, TransportKind transport) {
  if (listener.gone_) return fail_attempt(listener.self_, timeline_.now(), "it hung up");
  const bool accepted = transport != TransportKind::none;
  if (accepted && manager_.is_connected(listener.self_)) throw Error("a pair of ranks has two connections");
  if (accepted) publish(listener.self_, transport);
  if (!accepted) --host().sockets;
  manager_.attempt_ended(listener.self_, accepted);
}

void ModelNetwork::fail_attempt(comm::ProcessId peer, double at_time, const char* reason) {
  timeline_.at(at_time, [this, peer, reason] {
    --host().sockets;
    if (!gone_) manager_.attempt_failed(peer, reason);
  });
}

void ModelNetwork::publish(comm::ProcessId peer, TransportKind transport) {
  uncollected_.emplace_back(peer, transport);
  waiter_.wake();
}

}  // namespace rondo::sim
