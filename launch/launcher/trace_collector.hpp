#pragma once

#include <filesystem>

#include "launch/launcher/job_output.hpp"
#include "launch/trace/clock_offset.hpp"
#include "launch/trace/trace_file.hpp"

namespace rondo::launch {

/// Gathers the traces that the agents send before they finish. The agent that has the results folder writes the file.
/// Without one, the launcher writes it into a folder that is named after the program.
class TraceCollector {
 public:
  TraceCollector(AgentTable& agents, JobOutput& output, const Options& options, const std::vector<std::string>& command)
      : agents_(agents),
        output_(output),
        folder_((command.empty() ? "job" : std::filesystem::path(command[0]).filename().string()) + ".trace"),
        is_pending_(options.comm.trace) {}

  static void receive(AgentProxy& agent, const ClockProbe& probe) {
    agent.send(ClockProbe{probe.agent_time, trace_clock()});
  }

  /// Ranks do not know how many more will be spawned, so together they may have kept too much.
  void add(const comm::RankTrace& trace, int ranks_of_job) {
    shrink_trace(traces_.emplace_back(trace), comm::TraceLimits(ranks_of_job));
  }

  void set_writer(AgentProxy& agent) { writer_ = &agent; }

  /// Has the file written, once every agent has sent its traces or is lost. `status` is the job's.
  void save_if_complete(int status) {
    const bool has_writer = writer_ != nullptr && writer_->stage != AgentProxy::Stage::finished;
    if (!is_pending_ || agents_.count_unfinished() > (has_writer ? 1U : 0U)) return;
    is_pending_ = false;
    if (has_writer) {
      for (comm::RankTrace& trace : traces_) writer_->send(std::move(trace));
      writer_->send(WriteTrace{});
    } else if (status != exit_status::bad_input) {
      output_.notify({traces_.empty()
                          ? "there is no trace: only a program that initialises Rondo or its MPI records one"
                          : save_trace(folder_, std::move(traces_))});
    }
  }

 private:
  AgentTable& agents_;
  JobOutput& output_;
  std::filesystem::path folder_;
  bool is_pending_;
  AgentProxy* writer_ = nullptr;
  std::vector<comm::RankTrace> traces_;
};

}  // namespace rondo::launch
