#include <fmt/format.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <iostream>

#include <rondo/runtime.hpp>

#include "comm/endpoint.hpp"
#include "comm/signature.hpp"
#include "launch/rank/crash_handler.hpp"
#include "launch/rank/service.hpp"
#include "launch/working_folder.hpp"
#include "topology/machine.hpp"

namespace rondo {
namespace {

void flush_output() {
  std::cout.flush();
  std::fflush(nullptr);
}

std::vector<std::string> command_of(const Spawn& children) {
  const std::filesystem::path self = std::filesystem::read_symlink("/proc/self/exe");
  const std::filesystem::path beside = self.parent_path() / children.program;
  const bool is_beside = children.program.find('/') == std::string::npos && is_regular_file(beside);
  std::vector<std::string> command = children.arguments;
  command.insert(command.begin(), children.program.empty() ? self.string()
                                  : is_beside              ? beside.string()
                                                           : children.program);
  return command;
}

}  // namespace

class Runtime::Process {
 public:
  Process() {
    service_.connector().count_in(status_->connections);
    service_.start(endpoint_);
  }
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() { service_.stop(); }

  int run(const std::function<void(Runtime&)>& body, Caller caller) {
    try {
      if (cohort().ring) preconnect(*cohort().ring);
      Runtime runtime(*this);
      body(runtime);
      list(endpoint_.finalize(caller));
      flush_output();
      return service_.leave(launch::Finalized{}, 0);
    } catch (const launch::Halt& halt) {
      return fail(launch::failure_from(halt));
    } catch (const InputError& error) {
      // The fault is in the input, whichever rank came upon it first.
      return fail(status_->has_step ? culprit().blame(launch::exit_status::bad_input, "failed", error.what())
                                    : launch::failure_from(error));
    } catch (const Error& error) {
      return fail(culprit().blame(launch::exit_status::failure, "failed", error.what()));
    } catch (...) {
      return fail(culprit().blame(launch::exit_status::failure, "failed", launch::describe_current_exception()));
    }
  }

 private:
  friend Runtime;

  launch::Culprit culprit() const { return {admission_.welcome.rank, host_, getpid(), *status_}; }

  const launch::Cohort& cohort() const { return admission_.welcome.cohort; }

  void preconnect(const comm::RingPacing& pacing) {
    Runtime runtime(*this);
    const bool speaks = endpoint_.world().rank() == 0;
    const auto start = std::chrono::steady_clock::now();
    runtime.set_phase("preconnect");
    endpoint_.preconnect(pacing, [&](int step, int steps) {
      if (speaks) runtime.show_progress(step < steps ? fmt::format("connecting, step {} of {}", step, steps) : "");
    });
    runtime.set_phase("");
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    if (!speaks) return;
    service_.tell(launch::Notice{fmt::format("connected all {} ranks in {:.2f} s, {} at a time to each",
                                             cohort().group.size, took.count(), pacing.window)});
  }

  void list(const comm::Leftovers& leftovers) {
    list("never received", leftovers.messages);
    list("never completed", leftovers.requests);
    // The program may yet destroy those requests, which live in the memory of the engine.
    [[maybe_unused]] static const Communicator* volatile kept_for_good = nullptr;
    if (!leftovers.requests.empty()) kept_for_good = new Communicator(endpoint_.world());
  }

  void list(std::string_view what, std::span<const std::string> items) {
    if (items.empty()) return;
    const std::span listed = items.first(std::min<std::size_t>(items.size(), 10));
    std::string text = fmt::format("rank {} {}:\n  {}", admission_.welcome.rank, what, fmt::join(listed, "\n  "));
    if (listed.size() < items.size()) text += fmt::format("\n  and {} more", items.size() - listed.size());
    service_.tell(launch::Notice{text});
  }

  /// The news stops every rank, so this one's last words go first.
  int fail(const launch::Failure& failure) {
    flush_output();
    return service_.leave(failure, failure.status);
  }

  /// An agent reads the crash of a rank that it started from the rank's status.
  std::function<void()> crash_report() {
    if (!admission_.self_started) return {};
    return [this] {
      const launch::Failure failure = culprit().died_of(status_->crash_signal);
      service_.leave(failure, failure.status);
    };
  }

  std::optional<Intercommunicator> find_parents() const {
    return cohort().parents.empty() ? std::nullopt : std::optional(endpoint_.link_to_parents(cohort().parents));
  }

  std::string host_ = topology::host_name();
  launch::Admission admission_ = launch::join_job();
  comm::Mapping<launch::RankStatus> status_ = admission_.node->map<launch::RankStatus>(admission_.welcome.status);
  comm::Mapping<launch::CrashLatch> crash_latch_ =
      admission_.node->map<launch::CrashLatch>(admission_.welcome.crash_latch);
  launch::CrashHandler crash_handler_{*status_, *crash_latch_, crash_report()};
  launch::Service service_{admission_, [this](const std::exception& error) {
                             return culprit().blame(launch::exit_status::failure, "failed", error.what());
                           }};
  comm::Endpoint endpoint_{admission_.node, service_.connector(), static_cast<comm::ProcessId>(admission_.welcome.rank),
                           cohort().group,  cohort().processes,   cohort().settings};
  std::optional<Intercommunicator> parents_ = find_parents();
  std::chrono::steady_clock::time_point next_progress_;
};

const Communicator& Runtime::world() const { return process_.endpoint_.world(); }
const std::string& Runtime::host() const { return process_.host_; }
int Runtime::local_rank() const { return process_.admission_.welcome.local_rank; }
int Runtime::local_size() const { return process_.admission_.welcome.local_size; }
const std::optional<Intercommunicator>& Runtime::parents() const { return process_.parents_; }
int Runtime::cores() const { return process_.admission_.welcome.cores; }
double Runtime::seconds_waited() const { return process_.endpoint_.seconds_waited(); }

void Runtime::set_step(std::int64_t step) {
  process_.status_->seconds_waited.store(seconds_waited(), std::memory_order_relaxed);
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
  process_.service_.tell(launch::Progress{std::string(line)});
}

void Runtime::set_resumable(std::int64_t saved_step) { process_.service_.tell(launch::Resumable{saved_step}); }

Intercommunicator Runtime::spawn(const Communicator& parents, const Spawn& children, Caller caller) {
  launch::Spawned answer;
  if (parents.rank() == 0 && children.ranks < 1) answer.refusal = "there must be at least 1";
  if (parents.rank() == 0 && answer.refusal.empty()) {
    answer = process_.service_.spawn({process_.admission_.welcome.rank, comm::Endpoint::processes_of(parents),
                                      command_of(children), launch::working_folder(), children.ranks, children.hosts});
  }
  struct {
    comm::Group children;
    launch::FixedText<1024> refusal;
  } shared{answer.children, {}};
  shared.refusal.assign(answer.refusal);
  parents.broadcast(shared, 0, caller);

  if (shared.refusal.view().empty()) return process_.endpoint_.link_to_children(parents, shared.children);
  throw Error(
      fmt::format("cannot spawn {} ranks at {}: {}", children.ranks, comm::place_of(caller), shared.refusal.view()));
}

void Runtime::abort(int status, std::string_view reason) {
  const int as_shell_reads = status & 0xFF;
  std::_Exit(process_.fail(process_.culprit().blame(as_shell_reads != 0 ? as_shell_reads : launch::exit_status::failure,
                                                    fmt::format("aborted with status {}", status), reason)));
}

int run_rank(const std::function<void(Runtime&)>& body, Caller caller) {
  try {
    return Runtime::Process().run(body, caller);
  } catch (const std::exception& error) {
    // This process has not joined, or has lost its agent, so it speaks for itself.
    const launch::Failure failure = launch::failure_from(error);
    launch::Console().report(failure.report);
    return failure.status;
  }
}

}  // namespace rondo
