#include "comm/net/switchboard.hpp"

#include <algorithm>
#include <cmath>

namespace rondo::comm {

double backoff_seconds(int failures, std::minstd_rand& random) {
  return std::min(std::ldexp(0.005, failures), 1.0) * std::uniform_real_distribution(0.5, 1.5)(random);
}

void Switchboard::want(ProcessId peer) {
  if (stages_[peer] != Stage::unwanted) return;
  stages_[peer] = Stage::wanted;
  queue_.push_back(peer);
  place_calls();
}

bool Switchboard::admit(ProcessId caller) {
  if (is_connected(caller) || (calling_.contains(caller) && self_ < caller)) return false;
  note_connected(caller);
  return true;
}

void Switchboard::call_ended(ProcessId peer, bool admitted) {
  calling_.erase(peer);
  if (admitted) note_connected(peer);
  if (!is_connected(peer)) {
    means_.after(backoff_seconds(++failures_[peer], random_), [this, peer] {
      queue_.push_back(peer);
      place_calls();
    });
  }
  place_calls();
}

void Switchboard::note_connected(ProcessId peer) {
  stages_[peer] = Stage::connected;
  failures_.erase(peer);
}

void Switchboard::place_calls() {
  for (; !queue_.empty() && calling_.size() < most_calls; queue_.pop_front()) {
    const ProcessId peer = queue_.front();
    if (is_connected(peer)) continue;
    calling_.insert(peer);
    means_.call(peer, failures_[peer]);
  }
}

}  // namespace rondo::comm
