#include "comm/connect/connection_manager.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include <rondo/error.hpp>

#include "topology/base/backoff.hpp"

namespace rondo::comm {
namespace {

/// This is long enough for the kernel to repeat a lost SYN, which it first does after a second.
constexpr double first_connect_seconds = 1.5;
constexpr Backoff retry_backoff{.first_seconds = 0.005, .longest_seconds = 1};

}  // namespace

void ConnectionManager::request(ProcessId peer) {
  if (stages_[peer] != Stage::unwanted) return;
  stages_[peer] = Stage::wanted;
  queue_.push_back(peer);
  start_attempts();
}

bool ConnectionManager::accept(ProcessId peer) {
  if (is_connected(peer) || (connecting_.contains(peer) && self_ < peer)) return false;
  note_connected(peer);
  return true;
}

void ConnectionManager::attempt_ended(ProcessId peer, bool accepted) {
  connecting_.erase(peer);
  if (accepted) note_connected(peer);
  if (!is_connected(peer)) {
    callbacks_.after(retry_backoff.seconds(++failures_[peer].attempts, random_), [this, peer] {
      queue_.push_back(peer);
      start_attempts();
    });
  }
  start_attempts();
}

void ConnectionManager::attempt_failed(ProcessId peer, const std::string& reason) {
  attempt_ended(peer, false);
  if (is_connected(peer)) return;
  Failures& failures = failures_[peer];
  failures.reasons.insert(reason);
  if (!failures.failing_since) failures.failing_since = callbacks_.seconds_now();
  // The count matters too, or a job that was suspended between two attempts would time out.
  const double lasted = callbacks_.seconds_now() - *failures.failing_since;
  if (failures.attempts < 3 || lasted < timeout_seconds_) return;
  throw Error(fmt::format(
      "cannot reach rank {} on {} after {} calls in {:.0f} s\n  {}\n  If a firewall is in the way, give the ports that "
      "it leaves open with --ports. --interfaces chooses the network.",
      index_of(peer), callbacks_.host_of(peer), failures.attempts, lasted, fmt::join(failures.reasons, "\n  ")));
}

void ConnectionManager::note_connected(ProcessId peer) {
  stages_[peer] = Stage::connected;
  failures_.erase(peer);
}

void ConnectionManager::start_attempts() {
  for (; !queue_.empty() && connecting_.size() < max_attempts; queue_.pop_front()) {
    const ProcessId peer = queue_.front();
    if (is_connected(peer)) continue;
    connecting_.insert(peer);
    callbacks_.start_attempt(peer, first_connect_seconds * std::min(1 + failures_[peer].attempts / 2, 3));
  }
}

}  // namespace rondo::comm
