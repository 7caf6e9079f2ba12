#include "comm/trace/tracer.hpp"

#include <algorithm>
#include <utility>

namespace rondo::comm {
namespace {

/// The ranks of a host have the same intervals, so both ends of a message tend to get events.
constexpr Nanoseconds message_interval = 4'000'000;
constexpr int events_per_interval = 512;

constexpr Nanoseconds briefest_wait = 3000;
/// Describing waits may take one part in this many of the time, and what is not used is saved up for this long.
constexpr int time_per_description = 200;
constexpr Nanoseconds longest_saving = 20'000'000;

}  // namespace

Tracer::Tracer(Mapping<std::byte> memory, const TraceLimits& limits, Clock clock, const Waiter& waiter)
    : memory_(std::move(memory)),
      buffer_(memory_.get(), limits),
      clock_(clock),
      waiter_(waiter),
      seconds_waited_(waiter.seconds_waited()) {
  buffer_.open(read_clock());
}

Nanoseconds Tracer::read_clock() {
  const Nanoseconds now = clock_();
  if (std::exchange(interval_, now / message_interval) != now / message_interval) events_left_ = events_per_interval;
  return now;
}

void Tracer::add_event(ProcessId peer, const Envelope& envelope, std::optional<std::size_t> bytes) {
  const Nanoseconds now = read_clock();
  if (events_left_ < 0) {
    events_left_ = 0;
    return;
  }
  const TraceBuffer::PeerTotals& totals = buffer_.totals_of(peer);
  buffer_.add({.time = now,
               .bytes = bytes.value_or(0),
               .number = static_cast<std::uint32_t>(bytes ? totals.messages_sent : totals.messages_arrived),
               .peer = static_cast<int>(peer),
               .tag = envelope.tag,
               .call = envelope.signature.call(),
               .is_arrival = !bytes});
}

void Tracer::look_at_wait(WaitStage stage, const std::function<WaitState()>& describe) {
  const Nanoseconds now = read_clock();
  const double waited = waiter_.seconds_waited();
  // The waiter may have yielded before the first look, and it alone knows for how long.
  if (!idle_since_) idle_since_ = now - static_cast<Nanoseconds>((waited - seconds_waited_) * 1e9);
  seconds_waited_ = waited;

  const Nanoseconds lasted = now - *idle_since_;
  if (wait_ == nullptr) {
    if (stage == WaitStage::spinning && lasted < briefest_wait) return;
    wait_ = &buffer_.begin_wait(*idle_since_);
    last_sender_ = TraceSpan::unknown_peer;
    awaited_.clear();
    described_after_.reset();
  }
  has_slept_ = stage == WaitStage::ready_to_sleep;
  // Fewer ranks are missing as a wait goes on, so it is described again each time that it has grown by half.
  const bool is_due = !described_after_ || 2 * lasted > 3 * *described_after_;
  if (is_due && (now >= next_description_ || lasted >= time_per_description * description_cost_))
    find_awaited(describe, now);
}

void Tracer::find_awaited(const std::function<WaitState()>& describe, Nanoseconds now) {
  const WaitState state = describe();
  std::vector<ProcessId> awaited;
  for (const UnblockCondition& condition : state.unblock_conditions) {
    for (const ProcessId process : condition.processes) awaited.push_back(process);
  }
  // A round in shared memory may have become complete since the poll. Those who were missing before then ended it.
  if (!awaited.empty()) {
    awaited_ = std::move(awaited);
    wait_->peer = static_cast<int>(awaited_.front());
    wait_->other_peers = std::min<std::size_t>(awaited_.size() - 1, UINT16_MAX);
  }
  if (!std::exchange(described_after_, now - *idle_since_))
    wait_->name = buffer_.index_of_name(name_of_call(state.call));
  // One description is slow if the process loses its core meanwhile, so the estimate of the cost can only double.
  description_cost_ = std::min(read_clock() - now, 2 * description_cost_ + 1);
  next_description_ = std::max(next_description_, now - longest_saving) + time_per_description * description_cost_;
}

void Tracer::end_wait() {
  idle_since_.reset();
  if (wait_ == nullptr) return;
  TraceSpan& wait = *std::exchange(wait_, nullptr);
  // Of several processes, the wait was for the one that ended it.
  if (awaited_.size() != 1) {
    const std::optional<ProcessId> waker = has_slept_ ? waiter_.waker() : std::nullopt;
    for (const int peer : {waker ? static_cast<int>(*waker) : TraceSpan::unknown_peer, last_sender_}) {
      const bool is_awaited = awaited_.empty() || std::ranges::count(awaited_, static_cast<ProcessId>(peer)) > 0;
      if (peer == TraceSpan::unknown_peer || !is_awaited) continue;
      wait.peer = peer;
      wait.other_peers = 0;
    }
  }
  wait.end = read_clock();
  seconds_waited_ = waiter_.seconds_waited();
}

}  // namespace rondo::comm
