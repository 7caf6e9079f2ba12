#include "comm/trace/trace_buffer.hpp"

#include <array>
#include <cstring>
#include <utility>

namespace rondo::comm {
namespace {

/// The totals have room for this many processes that are spawned later.
constexpr std::size_t room_for_spawned = 4096;
/// A briefer phase is the moment between two others, and would only take up room.
constexpr Nanoseconds briefest_phase = 1000;
constexpr Nanoseconds first_bin_width = 1 << 14;
constexpr std::uint64_t most_bin_doublings = 40;

/// Returns where the n-th event lies in a log of this size.
std::size_t place_in_log(std::uint64_t n, std::size_t size) {
  const std::size_t first = size / 4;
  return n < size ? n : first + (n - first) % (size - first);
}

template <class Event>
void append_to_log(std::span<Event> log, std::uint64_t& count, const Event& event) {
  log[place_in_log(count, log.size())] = event;
  ++count;
}

template <class Event>
std::vector<Event> read_log(std::span<Event> log, std::uint64_t count) {
  std::vector<Event> events(log.begin(), log.begin() + std::min<std::uint64_t>(count, log.size()));
  if (count > log.size())
    std::rotate(events.begin() + log.size() / 4, events.begin() + place_in_log(count, log.size()), events.end());
  return events;
}

}  // namespace

struct TraceBuffer::Head {
  using Name = std::array<char, 256>;

  Nanoseconds begin;
  Nanoseconds end;
  std::uint64_t spans;
  std::uint64_t messages;
  TraceSpan phase;
  /// This is the wait under way while its end is 0, and otherwise the last one.
  TraceSpan wait;
  std::uint64_t bin_doublings;
  std::array<Nanoseconds, 128> waited_by_bin;
  std::uint8_t last_name;
  std::array<Name, 256> names;
};

std::size_t TraceBuffer::bytes_for(const TraceLimits& limits) {
  return sizeof(Head) + limits.spans * sizeof(TraceSpan) + limits.messages * sizeof(TraceMessage) +
         (limits.processes + room_for_spawned + 1) * sizeof(PeerTotals);
}

TraceBuffer::TraceBuffer(std::byte* memory, const TraceLimits& limits)
    : head_(reinterpret_cast<Head*>(memory)),
      spans_(reinterpret_cast<TraceSpan*>(head_ + 1), limits.spans),
      messages_(reinterpret_cast<TraceMessage*>(spans_.data() + spans_.size()), limits.messages),
      peers_(reinterpret_cast<PeerTotals*>(messages_.data() + messages_.size()),
             limits.processes + room_for_spawned + 1) {}

void TraceBuffer::open(Nanoseconds now) {
  head_->begin = now;
  head_->phase = {.begin = now, .kind = TraceSpan::Kind::phase};
}

void TraceBuffer::close(Nanoseconds now) {
  if (head_->end != 0) return;
  head_->end = std::max({now, head_->phase.begin, head_->wait.begin, head_->wait.end});
  if (head_->wait.end == 0) head_->wait.end = head_->end;
  end_phase(head_->end);
  // The bins must reach the end, even if the last wait was long before it.
  add_waiting(head_->end, head_->end);
}

std::uint8_t TraceBuffer::index_of_name(std::string_view name) {
  constexpr std::size_t overflow = std::tuple_size_v<decltype(Head::names)> - 1;
  name = name.substr(0, std::min(name.find('\0'), sizeof(Head::Name) - 1));
  for (std::size_t index = 0; index <= head_->last_name; ++index) {
    const Head::Name& known = head_->names[index];
    if (known[name.size()] == '\0' && name == std::string_view(known.data(), name.size())) return index;
  }
  if (head_->last_name == overflow) return overflow;
  if (++head_->last_name == overflow) name = "(further names)";
  name.copy(head_->names[head_->last_name].data(), name.size());
  return head_->last_name;
}

void TraceBuffer::add(const TraceMessage& message) { append_to_log(messages_, head_->messages, message); }

void TraceBuffer::set_phase(std::uint8_t name, Nanoseconds now) {
  if (name == head_->phase.name) return;
  end_phase(now);
  head_->phase.name = name;
}

void TraceBuffer::set_step(std::int64_t step, Nanoseconds now) {
  end_phase(now);
  head_->phase.step = step;
}

void TraceBuffer::end_phase(Nanoseconds now) {
  add_ended_wait();
  TraceSpan& phase = head_->phase;
  phase.end = now;
  if (now - phase.begin >= briefest_phase && (phase.name != 0 || phase.step != TraceSpan::no_step))
    append_to_log(spans_, head_->spans, phase);
  phase.begin = now;
}

TraceSpan& TraceBuffer::begin_wait(Nanoseconds begin) {
  add_ended_wait();
  begin = std::max({begin, head_->wait.end, head_->phase.begin});
  return head_->wait = {.begin = begin, .kind = TraceSpan::Kind::wait};
}

void TraceBuffer::add_ended_wait() {
  TraceSpan& wait = head_->wait;
  if (wait.kind != TraceSpan::Kind::wait || wait.end == 0) return;
  add_waiting(wait.begin, wait.end);
  totals_of(static_cast<ProcessId>(wait.peer)).waited += wait.end - wait.begin;
  append_to_log(spans_, head_->spans, wait);
  wait.kind = TraceSpan::Kind::none;
}

Nanoseconds TraceBuffer::bin_width() const {
  return first_bin_width << std::min(head_->bin_doublings, most_bin_doublings);
}

void TraceBuffer::add_waiting(Nanoseconds begin, Nanoseconds end) {
  begin -= head_->begin;
  end -= head_->begin;
  auto& bins = head_->waited_by_bin;
  for (; end >= bin_width() * std::ssize(bins) && head_->bin_doublings < most_bin_doublings; ++head_->bin_doublings) {
    for (std::size_t bin = 1; bin < bins.size(); ++bin) bins[bin / 2] += std::exchange(bins[bin], 0);
  }
  const Nanoseconds width = bin_width();
  for (Nanoseconds bin = std::max<Nanoseconds>(begin, 0) / width; bin < std::ssize(bins) && bin * width < end; ++bin)
    bins[bin] += std::min(end, (bin + 1) * width) - std::max(begin, bin * width);
}

RankTrace TraceBuffer::read() const {
  RankTrace trace{.begin = head_->begin,
                  .end = head_->end,
                  .spans = read_log(spans_, head_->spans),
                  .messages = read_log(messages_, head_->messages),
                  .bin_width = bin_width(),
                  .waited_by_bin = {head_->waited_by_bin.begin(), head_->waited_by_bin.end()}};
  for (const Head::Name& name : std::span(head_->names).first(head_->last_name + 1))
    trace.names.emplace_back(name.data(), strnlen(name.data(), name.size()));
  if (head_->spans > spans_.size()) {
    trace.gap_begin = trace.spans[spans_.size() / 4 - 1].end;
    trace.gap_end = trace.spans[spans_.size() / 4].end;
  }
  trace.waited_by_bin.resize(
      std::clamp<Nanoseconds>((trace.end - trace.begin) / trace.bin_width + 1, 1, std::ssize(trace.waited_by_bin)));
  for (int peer = 0; peer + 1 < std::ssize(peers_); ++peer) {
    const PeerTotals& totals = peers_[peer];
    if (totals.messages_sent != 0 || totals.waited != 0)
      trace.peers.push_back({peer, peer, totals.messages_sent, totals.bytes_sent, totals.waited});
  }
  return trace;
}

}  // namespace rondo::comm
