#include "comm/trace/tracer.hpp"

#include <algorithm>
#include <utility>

namespace rondo::comm {
namespace {

/// The ranks of a host have the same intervals, so both ends of a message tend to get events.
constexpr Nanoseconds event_interval = 40'000'000;
constexpr int messages_per_interval = 1024;
constexpr int brief_waits_per_interval = 256;

/// A wait gets no event before the first of these, and always gets one after the second.
constexpr Nanoseconds briefest_wait = 3000;
constexpr Nanoseconds long_wait = 100'000;
/// Once brief waits get no more events, the clock is read for one in this many.
constexpr int waits_per_clock_reading = 32;

/// Describing brief waits may take one part in this many of the time. What is not used is saved up for an interval.
constexpr int time_per_description = 500;
/// Any wait is described once it has lasted this many times as long as that takes.
constexpr int wait_per_description = 100;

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
  if (std::exchange(interval_, now / event_interval) != now / event_interval) {
    messages_left_ = messages_per_interval;
    waits_left_ = brief_waits_per_interval;
  }
  if (waited_without_event_ != 0) buffer_.add_waiting(now - std::exchange(waited_without_event_, 0), now);
  return now;
}

void Tracer::add_event(ProcessId peer, const Envelope& envelope, std::optional<std::size_t> bytes) {
  const Nanoseconds now = read_clock();
  if (messages_left_ == 0) return;
  --messages_left_;
  const TraceBuffer::PeerTotals& totals = buffer_.totals_of(peer);
  buffer_.add({.time = now,
               .bytes = bytes.value_or(0),
               .number = static_cast<std::uint32_t>(bytes ? totals.messages_sent : totals.messages_arrived),
               .peer = static_cast<int>(peer),
               .tag = envelope.tag,
               .call = envelope.signature.call(),
               .is_arrival = !bytes});
}

Nanoseconds Tracer::length_of_wait() const {
  return static_cast<Nanoseconds>((waiter_.seconds_waited() - seconds_waited_) * 1e9);
}

void Tracer::look_at_wait(WaitStage stage, const std::function<WaitState()>& describe) {
  if (!std::exchange(is_idle_, true)) last_sender_ = TraceSpan::unknown_peer;
  const Nanoseconds lasted = length_of_wait();
  has_slept_ = stage == WaitStage::ready_to_sleep;
  if (wait_ == nullptr) {
    // A sleep may be long, and the wait may end with no look after it.
    if (!has_slept_ && lasted < (waits_left_ > 0 ? briefest_wait : long_wait)) return;
    wait_ = &buffer_.begin_wait(read_clock() - lasted);
    waits_left_ = std::max(0, waits_left_ - 1);
    awaited_.clear();
    described_after_.reset();
  }
  // Fewer ranks are missing as a wait goes on, so it is described again each time that it has grown by half.
  if (described_after_ && 2 * lasted <= 3 * *described_after_) return;
  if (wait_->begin + lasted >= next_description_ || lasted >= wait_per_description * description_cost_)
    find_awaited(describe, lasted);
}

void Tracer::find_awaited(const std::function<WaitState()>& describe, Nanoseconds lasted) {
  const Nanoseconds now = read_clock();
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
  if (!std::exchange(described_after_, lasted)) wait_->name = buffer_.index_of_name(name_of_call(state.call));
  // One description is slow if the process loses its core meanwhile, so the estimate of the cost can only double.
  description_cost_ = std::min(read_clock() - now, 2 * description_cost_ + 1);
  next_description_ = std::max(next_description_, now - event_interval) + time_per_description * description_cost_;
}

void Tracer::end_wait() {
  is_idle_ = false;
  wait_ != nullptr ? end_event(*std::exchange(wait_, nullptr)) : count_brief_wait();
  seconds_waited_ = waiter_.seconds_waited();
}

void Tracer::count_brief_wait() {
  const Nanoseconds lasted = length_of_wait();
  if (lasted == 0) return;
  buffer_.totals_of(static_cast<ProcessId>(last_sender_)).waited += lasted;
  waited_without_event_ += lasted;
  if (++brief_waits_ % waits_per_clock_reading == 0) read_clock();
}

void Tracer::end_event(TraceSpan& wait) {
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
}

}  // namespace rondo::comm
