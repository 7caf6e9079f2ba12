#include <fmt/format.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <iostream>

#include <rondo/runtime.hpp>

#include "comm/endpoint.hpp"
#include "launch/rank/crash_handler.hpp"
#include "launch/rank/supervisor.hpp"

namespace rondo {

class Runtime::Process {
 public:
  int run(const std::function<void(Runtime&)>& body) {
    try {
      Runtime runtime(*this);
      body(runtime);
      endpoint_.finalize();
      supervisor_->tell(launch::Finalized{});
      return 0;
    } catch (const InputError& error) {
      // The fault is in the input, whichever rank came upon it first.
      return fail(status_->has_step ? culprit().blame(launch::exit_status::bad_input, "failed", error.what())
                                    : launch::failure_from(error));
    } catch (const std::exception& error) {
      return fail(culprit().blame(launch::exit_status::failure, "failed", error.what()));
    } catch (...) {
      return fail(culprit().blame(launch::exit_status::failure, "threw something that is not a std::exception"));
    }
  }

 private:
  friend Runtime;

  launch::Culprit culprit() const { return {admission_.welcome.rank, host_, getpid(), *status_}; }

  /// The news stops every rank, so this one's last words go first.
  int fail(const launch::Failure& failure) {
    std::cout.flush();
    std::fflush(nullptr);
    supervisor_->tell(failure);
    return failure.status;
  }

  std::function<void()> crash_report() {
    if (supervisor_->outlives_rank()) return {};
    return [this] { supervisor_->tell(culprit().died_of(status_->crash_signal)); };
  }

  std::string host_ = topology::host_name();
  std::unique_ptr<launch::Supervisor> supervisor_ = launch::find_supervisor();
  launch::Supervisor::Admission admission_ = supervisor_->join();
  comm::Mapping<launch::RankStatus> status_ = admission_.node->map<launch::RankStatus>(admission_.welcome.status);
  comm::Mapping<launch::CrashLatch> crash_latch_ =
      admission_.node->map<launch::CrashLatch>(admission_.welcome.crash_latch);
  launch::CrashHandler crash_handler_{*status_, *crash_latch_, crash_report()};
  comm::Endpoint endpoint_{admission_.node, static_cast<comm::ProcessId>(admission_.welcome.rank),
                           admission_.welcome.size, admission_.welcome.settings};
  std::chrono::steady_clock::time_point next_progress_;
};

const Communicator& Runtime::world() const { return process_.endpoint_.world(); }
const std::string& Runtime::host() const { return process_.host_; }
int Runtime::local_rank() const { return process_.admission_.welcome.local_rank; }
int Runtime::local_size() const { return process_.admission_.welcome.local_size; }
int Runtime::cores() const { return process_.admission_.welcome.cores; }
double Runtime::seconds_waited() const { return process_.endpoint_.seconds_waited(); }

void Runtime::set_step(std::int64_t step) {
  process_.status_->step.store(step, std::memory_order_relaxed);
  process_.status_->has_step.store(true, std::memory_order_release);
}

void Runtime::set_phase(std::string_view phase) { process_.status_->phase.assign(phase); }

void Runtime::show_progress(std::string_view line) {
  // Each line wakes the agent and the launcher, which take a core from some rank, and nobody reads faster than this.
  constexpr std::chrono::milliseconds interval(50);
  const auto now = std::chrono::steady_clock::now();
  if (!line.empty() && now < process_.next_progress_) return;
  process_.next_progress_ = line.empty() ? now : now + interval;
  process_.supervisor_->tell(launch::Progress{std::string(line)});
}

void Runtime::abort(int status, std::string_view reason) {
  const int as_shell_reads = status & 0xFF;
  std::_Exit(process_.fail(process_.culprit().blame(as_shell_reads != 0 ? as_shell_reads : launch::exit_status::failure,
                                                    fmt::format("aborted with status {}", status), reason)));
}

int run_rank(const std::function<void(Runtime&)>& body) {
  try {
    return Runtime::Process().run(body);
  } catch (const std::exception& error) {
    // This process has not joined, or has lost its agent, so it speaks for itself.
    const launch::Failure failure = launch::failure_from(error);
    launch::Console().report(failure.report);
    return failure.status;
  }
}

}  // namespace rondo
