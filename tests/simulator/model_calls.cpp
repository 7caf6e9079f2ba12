// How the model network makes a connection. As in Linux, a SYN that finds the listener's queue full is dropped, and is
// repeated after one second, and then two more.

#include <rondo/error.hpp>

#include "tests/simulator/model_network.hpp"

namespace rondo::sim {

comm::ConnectionManager::Callbacks ModelNetwork::means() {
  return {.call = [this](comm::ProcessId peer, double seconds) { dial(peer, seconds); },
          .after = [this](double seconds, Timeline::Action action) { timeline_.after(seconds, std::move(action)); },
          .seconds_now = [this] { return timeline_.now(); },
          .host_of = [this](comm::ProcessId peer) { return "host" + std::to_string(end_of(peer).host_); }};
}

void ModelNetwork::dial(comm::ProcessId peer, double connect_seconds) {
  if (gone_) return;
  if (++host().sockets > cluster_.weather.sockets) return fail_call(peer, timeline_.now(), "Too many open files");
  send_syn({peer, timeline_.now() + connect_seconds}, timeline_.now());
}

void ModelNetwork::send_syn(Dial dial, double at_time) {
  const double arrival = at_time + timeline_.draw(cluster_.weather.wire);
  if (arrival < dial.deadline) return timeline_.at(arrival, [this, dial] { end_of(dial.peer).hear_syn(*this, dial); });
  ++end_of(dial.peer).host().timeouts;
  fail_call(dial.peer, dial.deadline, "no answer");
}

void ModelNetwork::hear_syn(ModelNetwork& caller, Dial dial) {
  const Weather& weather = cluster_.weather;
  if (gone_ || timeline_.random().chance(weather.refusal_chance)) {
    ++host().refusals;
    return caller.fail_call(self_, timeline_.now() + timeline_.draw(weather.wire), "Connection refused");
  }
  if (queued_calls_ == weather.backlog) {
    ++host().overflows;
    return caller.send_syn({self_, dial.deadline, 2 * dial.repeat_seconds}, timeline_.now() + dial.repeat_seconds);
  }
  host().longest_queue = std::max(host().longest_queue, ++queued_calls_);
  answering_until_ = std::max({answering_until_, waiter_.stopped_until(), timeline_.now()}) + weather.answer_seconds;
  timeline_.at(answering_until_, [this, &caller] { answer(caller); });
}

void ModelNetwork::answer(ModelNetwork& caller) {
  --queued_calls_;
  if (gone_ || caller.gone_ || host().sockets >= cluster_.weather.sockets) {
    return caller.fail_call(self_, timeline_.now(), "it hung up");
  }
  Carrier carrier = Carrier::none;
  if (switchboard_.admit(caller.self_)) {
    ++host().sockets;
    carrier = take_endpoints(caller) ? Carrier::verbs : Carrier::tcp;
    hand_over(caller.self_, carrier);
  }
  carry(caller.self_, [this, peer = caller.self_, carrier] {
    end_of(peer).hear_reply(*this, carrier);
    note_read(peer);
    note_arrival();
  });
}

bool ModelNetwork::take_endpoints(const ModelNetwork& peer) const {
  const int most = cluster_.weather.endpoints;
  if (host().endpoints + (host_ == peer.host_ ? 2 : 1) > most || peer.host().endpoints == most) return false;
  ++host().endpoints;
  ++peer.host().endpoints;
  return true;
}

void ModelNetwork::hear_reply(ModelNetwork& listener, Carrier carrier) {
  if (listener.gone_) return fail_call(listener.self_, timeline_.now(), "it hung up");
  const bool admitted = carrier != Carrier::none;
  if (admitted && switchboard_.is_connected(listener.self_)) throw Error("a pair of ranks has two connections");
  if (admitted) hand_over(listener.self_, carrier);
  if (!admitted) --host().sockets;
  switchboard_.call_ended(listener.self_, admitted);
}

void ModelNetwork::fail_call(comm::ProcessId peer, double at_time, const char* reason) {
  timeline_.at(at_time, [this, peer, reason] {
    --host().sockets;
    if (!gone_) switchboard_.call_failed(peer, reason);
  });
}

void ModelNetwork::hand_over(comm::ProcessId peer, Carrier carrier) {
  uncollected_.emplace_back(peer, carrier);
  waiter_.wake();
}

}  // namespace rondo::sim
