#include "comm/connect/connection_manager.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include <rondo/error.hpp>

namespace rondo::comm {
namespace {

/// Long enough for the kernel to repeat a lost SYN, which it first does after a second.
constexpr double first_connect_seconds = 1.5;

}  // namespace

double backoff_seconds(int failures, std::minstd_rand& random) {
  return std::min(std::ldexp(0.005, failures), 1.0) * std::uniform_real_distribution(0.5, 1.5)(random);
}

void ConnectionManager::want(ProcessId peer) {
  if (stages_[peer] != Stage::unwanted) return;
  stages_[peer] = Stage::wanted;
  queue_.push_back(peer);
  place_calls();
}

bool ConnectionManager::admit(ProcessId caller) {
  if (is_connected(caller) || (calling_.contains(caller) && self_ < caller)) return false;
  note_connected(caller);
  return true;
}

void ConnectionManager::call_ended(ProcessId peer, bool admitted) {
  calling_.erase(peer);
  if (admitted) note_connected(peer);
  if (!is_connected(peer)) {
    callbacks_.after(backoff_seconds(++troubles_[peer].calls, random_), [this, peer] {
      queue_.push_back(peer);
      place_calls();
    });
  }
  place_calls();
}

void ConnectionManager::call_failed(ProcessId peer, const std::string& reason) {
  call_ended(peer, false);
  if (is_connected(peer)) return;
  Trouble& trouble = troubles_[peer];
  trouble.reasons.insert(reason);
  if (!trouble.failing_since) trouble.failing_since = callbacks_.seconds_now();
  // The clock alone would condemn a job that was suspended between two calls.
  const double lasted = callbacks_.seconds_now() - *trouble.failing_since;
  if (trouble.calls < 3 || lasted < timeout_seconds_) return;
  throw Error(fmt::format(
      "cannot reach rank {} on {} after {} calls in {:.0f} s\n  {}\n  If a firewall is in the way, give the ports that "
      "it leaves open with --ports. --interfaces chooses the network.",
      index_of(peer), callbacks_.host_of(peer), trouble.calls, lasted, fmt::join(trouble.reasons, "\n  ")));
}

void ConnectionManager::note_connected(ProcessId peer) {
  stages_[peer] = Stage::connected;
  troubles_.erase(peer);
}

void ConnectionManager::place_calls() {
  for (; !queue_.empty() && calling_.size() < max_attempts; queue_.pop_front()) {
    const ProcessId peer = queue_.front();
    if (is_connected(peer)) continue;
    calling_.insert(peer);
    callbacks_.call(peer, first_connect_seconds * std::min(1 + troubles_[peer].calls / 2, 3));
  }
}

}  // namespace rondo::comm
