#include "comm/trace/rank_trace.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <span>
#include <utility>

namespace rondo::comm {
namespace {

std::size_t share_of_job(int job_exponent, std::size_t processes, std::size_t least, std::size_t most) {
  return std::clamp((std::size_t{1} << job_exponent) / processes, least, most);
}

void add_to_range(PeerRange& sum, const PeerRange& more) {
  sum = {std::min(sum.first, more.first), std::max(sum.last, more.last), sum.messages + more.messages,
         sum.bytes + more.bytes, sum.waited + more.waited};
}

void sum_lesser_peers(std::vector<PeerRange>& peers, const TraceLimits& limits) {
  PeerRange all{.messages = 1, .bytes = 1, .waited = 1};
  for (const PeerRange& peer : peers) add_to_range(all, peer);
  std::ranges::stable_sort(peers, std::greater(), [&](const PeerRange& peer) {
    return static_cast<double>(peer.messages) / all.messages + static_cast<double>(peer.bytes) / all.bytes +
           static_cast<double>(peer.waited) / all.waited;
  });

  const std::size_t half = limits.peer_ranges / 2;
  std::map<std::size_t, PeerRange> ranges;
  for (const PeerRange& peer : std::span(peers).subspan(half)) {
    const auto [range, is_new] = ranges.try_emplace(peer.first * half / (all.last + 1), peer);
    if (!is_new) add_to_range(range->second, peer);
  }
  peers.resize(half);
  for (const auto& [index, range] : ranges) peers.push_back(range);
}

}  // namespace

TraceLimits::TraceLimits(std::size_t job_processes)
    : processes(job_processes),
      spans(share_of_job(19, processes, 32, 1 << 15)),
      messages(share_of_job(18, processes, 16, 1 << 13)),
      bins(share_of_job(17, processes, 4, 128)),
      peer_ranges(share_of_job(18, processes, 8, 1 << 10)) {}

void shrink_trace(RankTrace& trace, const TraceLimits& limits) {
  if (trace.spans.size() > limits.spans) {
    trace.gap_begin = trace.begin;
    trace.gap_end = std::max(trace.gap_end, trace.spans[trace.spans.size() - limits.spans].end);
    std::erase_if(trace.spans, [&](const TraceSpan& span) { return span.end < trace.gap_end; });
  }
  if (trace.messages.size() > limits.messages)
    trace.messages.erase(trace.messages.begin(), trace.messages.end() - limits.messages);

  for (std::vector<Nanoseconds>& bins = trace.waited_by_bin; bins.size() > limits.bins; trace.bin_width *= 2) {
    for (std::size_t bin = 1; bin < bins.size(); ++bin) bins[bin / 2] += std::exchange(bins[bin], 0);
    bins.resize((bins.size() + 1) / 2);
  }
  if (trace.peers.size() > limits.peer_ranges) sum_lesser_peers(trace.peers, limits);
}

std::string_view name_of_call(std::string_view description) {
  return description.substr(0, std::min({description.find(" ("), description.find(" from"), description.find(" of")}));
}

}  // namespace rondo::comm
