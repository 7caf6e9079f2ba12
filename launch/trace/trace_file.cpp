#include "launch/trace/trace_file.hpp"

#include <fcntl.h>
#include <fmt/compile.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <concepts>
#include <map>
#include <numeric>
#include <span>
#include <tuple>

#include "topology/base/descriptor.hpp"

namespace rondo::launch {
namespace {

namespace fs = std::filesystem;
using comm::Nanoseconds;
using comm::RankTrace;
using comm::TraceMessage;
using comm::TraceSpan;

/// Each rank is a process of the format, and these are its threads. The slices of one never overlap.
enum class Track { phases, waits, messages, gap };
constexpr std::array track_names{"phases", "waits", "messages", "not kept"};

/// Perfetto keeps the id 0 for the kernel, and wants no two threads to have the same.
int thread_id(int rank, Track track) {
  return rank * static_cast<int>(track_names.size()) + static_cast<int>(track) + 1;
}

/// Bytes that are not UTF-8 become replacement characters.
std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

class TraceWriter {
 public:
  TraceWriter(const Descriptor& file, std::string what, std::span<const RankTrace> ranks)
      : file_(file), what_(std::move(what)), ranks_(ranks) {
    origin_ = std::ranges::min_element(ranks, {}, &RankTrace::begin)->begin;
    for (const RankTrace& rank : ranks) {
      for (const TraceMessage& message : rank.messages) {
        Flow& flow = flows_.try_emplace(key_of(rank, message), Flow{flows_.size() + 1}).first->second;
        (message.is_arrival ? flow.arrived : flow.sent) = message.time;
      }
    }
  }

  void write() {
    put("{\"traceEvents\":[");
    for (const RankTrace& rank : ranks_) {
      put_names(rank);
      put_spans(rank);
      put_messages(rank);
      put_waiting(rank);
    }
    // Perfetto passes over the metadata, which are for `rondo plot`.
    put("\n],\"metadata\":{\"rondo\":{\"ranks\":[");
    for (const RankTrace& rank : ranks_) put_totals(rank);
    put("\n]}}}");
    flush();
  }

 private:
  /// An arrow from a send to its arrival. Either end may be missing from the trace.
  struct Flow {
    bool is_whole() const { return sent < arrived; }

    std::size_t id = 0;
    Nanoseconds sent = INT64_MAX;
    Nanoseconds arrived = INT64_MIN;
  };
  using FlowKey = std::tuple<int, int, std::uint32_t>;

  static FlowKey key_of(const RankTrace& rank, const TraceMessage& message) {
    return message.is_arrival ? FlowKey(message.peer, rank.rank, message.number)
                              : FlowKey(rank.rank, message.peer, message.number);
  }

  void put(std::string_view text) { text_.append(text); }
  void put(std::integral auto number) { fmt::format_to(fmt::appender(text_), FMT_COMPILE("{}"), number); }
  void put(const auto& first, const auto& second, const auto&... rest) {
    put(first);
    put(second, rest...);
  }

  void put_microseconds(std::string_view before, Nanoseconds length) {
    const Nanoseconds positive = std::max<Nanoseconds>(length, 0);
    put(before, positive / 1000, ".", positive / 100 % 10, positive / 10 % 10, positive % 10);
  }

  void flush() {
    for (std::string_view rest(text_.data(), text_.size()); !rest.empty();)
      rest.remove_prefix(checked(TEMP_FAILURE_RETRY(::write(file_.get(), rest.data(), rest.size())), what_));
    text_.clear();
  }

  void begin_event(std::string_view type, const RankTrace& rank, Track track) {
    if (text_.size() > 1 << 16) flush();
    put(std::exchange(separator_, ",\n"), R"({"ph":")", type, R"(","pid":)", thread_id(rank.rank, Track::phases),
        R"(,"tid":)", thread_id(rank.rank, track));
  }

  void begin_slice(const RankTrace& rank, Track track, Nanoseconds begin, Nanoseconds end) {
    begin_event("X", rank, track);
    put_microseconds(R"(,"ts":)", begin - origin_);
    // A reader rounds both numbers, which must not make the slice overlap the next.
    put_microseconds(R"(,"dur":)", end - begin - 2);
  }

  void put_names(const RankTrace& rank) {
    begin_event("M", rank, Track::phases);
    put(R"(,"name":"process_name","args":{"name":)", json_string(fmt::format("rank {} on {}", rank.rank, rank.host)),
        "}}");
    begin_event("M", rank, Track::phases);
    put(R"(,"name":"process_sort_index","args":{"sort_index":)", rank.rank, "}}");
    for (std::size_t track = 0; track < track_names.size(); ++track) {
      begin_event("M", rank, static_cast<Track>(track));
      put(R"(,"name":"thread_name","args":{"name":")", track_names[track], "\"}}");
    }
  }

  void put_spans(const RankTrace& rank) {
    std::vector<std::string> names(UINT8_MAX + 1, "\"\"");
    std::ranges::transform(rank.names, names.begin(), json_string);
    for (const TraceSpan& span : rank.spans) {
      span.kind == TraceSpan::Kind::wait ? put_wait(rank, span, names[span.name])
                                         : put_phase(rank, span, span.name == 0 ? "\"step\"" : names[span.name]);
    }
    if (rank.gap_begin == rank.gap_end) return;
    begin_slice(rank, Track::gap, rank.gap_begin, rank.gap_end);
    put(R"(,"cat":"gap","name":"only totals are kept of this time"})");
  }

  void put_phase(const RankTrace& rank, const TraceSpan& phase, std::string_view name) {
    begin_slice(rank, Track::phases, phase.begin, phase.end);
    put(R"(,"cat":"phase","name":)", name);
    if (phase.step != TraceSpan::no_step) put(R"(,"args":{"step":)", phase.step, "}");
    put("}");
  }

  void put_wait(const RankTrace& rank, const TraceSpan& wait, std::string_view call) {
    begin_slice(rank, Track::waits, wait.begin, wait.end);
    if (wait.peer == TraceSpan::unknown_peer) return put(R"(,"cat":"wait","name":"wait","args":{"in":)", call, "}}");
    put(R"(,"cat":"wait","name":"wait for )", wait.peer, R"(","args":{"in":)", call, R"(,"for":)", wait.peer);
    if (wait.other_peers > 0) put(R"(,"others":)", wait.other_peers);
    put("}}");
  }

  void put_messages(const RankTrace& rank) {
    for (const TraceMessage& message : rank.messages) {
      begin_slice(rank, Track::messages, message.time, message.time);
      put(R"(,"cat":"message","name":")", message.is_arrival ? "from " : "to ", message.peer, "\"");
      if (const Flow& flow = flows_.at(key_of(rank, message)); flow.is_whole())
        put(R"(,"bind_id":"0x)", flow.id, message.is_arrival ? R"(","flow_in":true)" : R"(","flow_out":true)");
      if (message.call == comm::CallKind::message) {
        put(R"(,"args":{"tag":)", message.tag);
      } else {
        put(R"(,"args":{"in":")", comm::name_of_call(comm::Signature(message.call).describe()), "\"");
      }
      if (!message.is_arrival) put(R"(,"bytes":)", message.bytes);
      put("}}");
    }
  }

  /// A counter holds its value until its next event.
  void put_waiting(const RankTrace& rank) {
    const auto put_value = [&](Nanoseconds time, Nanoseconds waited, Nanoseconds of) {
      begin_event("C", rank, Track::phases);
      put_microseconds(R"(,"ts":)", time - origin_);
      const double share = std::clamp(static_cast<double>(waited) / std::max<double>(of, 1), 0.0, 1.0);
      put(R"(,"name":"waiting","args":{"%":)", fmt::format("{:.1f}", 100 * share), "}}");
    };
    for (Nanoseconds time = rank.begin; const Nanoseconds waited : rank.waited_by_bin) {
      if (time < rank.end) put_value(time, waited, std::min(rank.bin_width, rank.end - time));
      time += rank.bin_width;
    }
    put_value(rank.end, 0, 1);
  }

  void put_totals(const RankTrace& rank) {
    if (text_.size() > 1 << 16) flush();
    put(&rank == ranks_.data() ? "\n" : ",\n", R"({"rank":)", rank.rank, R"(,"pid":)",
        thread_id(rank.rank, Track::phases), R"(,"host":)", json_string(rank.host));
    put_microseconds(R"(,"begin":)", rank.begin - origin_);
    put_microseconds(R"(,"end":)", rank.end - origin_);
    put_microseconds(R"(,"clock_error":)", rank.clock_error);
    put_microseconds(R"(,"waited":)", std::reduce(rank.waited_by_bin.begin(), rank.waited_by_bin.end()));
    put(R"(,"peers":[)");
    for (const comm::PeerRange& peer : rank.peers) {
      put(&peer == rank.peers.data() ? "[" : ",[", peer.first, ",", peer.last, ",", peer.messages, ",", peer.bytes);
      put_microseconds(",", peer.waited);
      put("]");
    }
    put("]}");
  }

  const Descriptor& file_;
  std::string what_;
  std::span<const RankTrace> ranks_;
  Nanoseconds origin_ = 0;
  std::map<FlowKey, Flow> flows_;
  fmt::memory_buffer text_;
  std::string_view separator_ = "\n";
};

}  // namespace

std::string save_trace(const fs::path& folder, std::vector<RankTrace> ranks) {
  std::ranges::sort(ranks, {}, &RankTrace::rank);
  std::error_code ignored;
  const fs::path shown = fs::weakly_canonical(fs::absolute(folder, ignored), ignored);
  const fs::path file = folder / "trace.json";
  const fs::path partial = folder / fmt::format("trace.json.{}.part", getpid());
  const std::string what = "write " + (shown / "trace.json").string();
  try {
    fs::create_directories(folder);
    Descriptor descriptor(checked(open(partial.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666), what));
    TraceWriter(descriptor, what, ranks).write();
    checked(close(descriptor.release()), what);

    std::string earlier;
    for (int n = 1; fs::exists(file); ++n) {
      earlier = fmt::format("trace.{}.json", n);
      if (!fs::exists(folder / earlier)) fs::rename(file, folder / earlier);
    }
    fs::rename(partial, file);
    return fmt::format("the trace is in {}{}", (shown / "trace.json").string(),
                       earlier.empty() ? "" : ", and the one before in " + earlier);
  } catch (const fs::filesystem_error& error) {
    fs::remove(partial, ignored);
    return fmt::format("cannot {}: {}", what, error.code().message());
  } catch (const Error& error) {
    fs::remove(partial, ignored);
    return error.what();
  }
}

}  // namespace rondo::launch
