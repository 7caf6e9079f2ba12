#pragma once

#include <fmt/format.h>

#include <functional>
#include <optional>
#include <thread>

#include "launch/agent/local_ranks.hpp"
#include "launch/trace/clock_offset.hpp"
#include "launch/trace/trace_file.hpp"

namespace rondo::launch {

/// An agent's part in `--trace`. It compares the host's clock with the launcher's as the job starts and ends, and then
/// sends the traces that the ranks have left in shared memory. The results folder may exist on rank 0's host alone, so
/// the agent there gets all the traces back, and writes the file.
class TraceSender {
 public:
  TraceSender(asio::io_context& loop, LocalRanks& ranks, WatchedRank::Report send)
      : loop_(loop), ranks_(ranks), send_(std::move(send)) {}

  void start() {
    if (!std::exchange(is_tracing_, true)) measure_clock();
  }

  /// Call it once the ranks have ended. `done` runs when nothing more is to be sent.
  void finish(std::function<void()> done) {
    if (!is_tracing_) return done();
    done_ = std::move(done);
    measure_clock();
  }

  void receive(const ClockProbe& probe) {
    const auto measured = ClockOffset::of_round_trip(probe.agent_time, probe.launcher_time, trace_clock());
    if (!best_ || measured.error < best_->error) best_ = measured;
    if (--probes_left_ > 0) return send_(ClockProbe{trace_clock()});
    if (!first_) first_ = best_;
    if (done_) send_traces();
  }

  void receive(const comm::RankTrace& trace) { of_job_.push_back(trace); }

  /// A slow disk must not stop the heartbeat, so a thread writes.
  void receive(const WriteTrace& /*order*/) {
    writer_ = std::jthread([this] {
      const std::string outcome = save_trace(fmt::format("/proc/self/fd/{}", folder_), std::move(of_job_));
      asio::post(loop_, [this, outcome] {
        send_(Notice{outcome + (is_remote_ ? fmt::format(" (on {})", topology::host_name()) : "")});
        done_();
      });
    });
  }

  void note_remote() { is_remote_ = true; }

 private:
  /// The shortest of several round trips tells the most. Only one is under way at a time.
  void measure_clock() {
    constexpr int probes = 16;
    best_.reset();
    if (std::exchange(probes_left_, probes) == 0) send_(ClockProbe{trace_clock()});
  }

  void send_traces() {
    for (const WatchedRank& rank : ranks_) {
      if (rank.results_folder()) folder_ = rank.results_folder().get();
      if (std::optional<comm::RankTrace> trace = rank.read_trace()) {
        align_trace(*trace, *first_, *best_);
        send_(std::move(*trace));
      }
    }
    folder_ >= 0 ? send_(TraceAwaited{}) : done_();
  }

  asio::io_context& loop_;
  LocalRanks& ranks_;
  WatchedRank::Report send_;
  std::function<void()> done_;
  bool is_tracing_ = false;
  bool is_remote_ = false;

  int probes_left_ = 0;
  /// These are the best of the first measurement, and of the latest.
  std::optional<ClockOffset> first_;
  std::optional<ClockOffset> best_;

  /// The descriptor of the results folder, if that is here.
  int folder_ = -1;
  std::vector<comm::RankTrace> of_job_;
  std::jthread writer_;
};

}  // namespace rondo::launch
