#include <fmt/format.h>

#include <chrono>
#include <cstdlib>
#include <filesystem>

#include <rondo/runtime.hpp>

#include "comm/api/internals.hpp"
#include "comm/base/call_site.hpp"
#include "launch/os/environment.hpp"
#include "launch/rank/process.hpp"
#include "launch/rank/run_rank.hpp"

namespace rondo {
namespace {

std::vector<std::string> command_of(const Spawn& children) {
  const std::filesystem::path self = launch::own_executable();
  const std::filesystem::path beside = self.parent_path() / children.program;
  const bool is_beside = children.program.find('/') == std::string::npos && is_regular_file(beside);
  std::vector<std::string> command = children.arguments;
  command.insert(command.begin(), children.program.empty() ? self.string()
                                  : is_beside              ? beside.string()
                                                           : children.program);
  return command;
}

std::string folder_of(const Spawn& children) {
  const std::filesystem::path here = launch::working_folder();
  return children.folder.empty() ? here : here / children.folder;
}

int run_as_rank(void (Runtime::Process::*preconnect)(), const std::function<void(Runtime&)>& body, Caller caller) {
  try {
    // A program that has called MPI_Init is a rank already, and stays one until it calls MPI_Finalize.
    std::optional<Runtime::Process> own;
    Runtime::Process& process = Runtime::Process::current() != nullptr ? *Runtime::Process::current() : own.emplace();
    try {
      if (own) std::invoke(preconnect, process);
      body(process.runtime());
      return own ? process.finish(caller) : 0;
    } catch (...) {
      return process.fail_with_current_exception();
    }
  } catch (const std::exception& error) {
    return launch::report_alone(error);
  }
}

}  // namespace

const Communicator& Runtime::world() const { return process_.endpoint_.world(); }
const std::string& Runtime::host() const { return process_.host_; }
int Runtime::local_rank() const { return process_.membership_.info.local_rank; }
int Runtime::local_size() const { return process_.membership_.info.local_size; }
const std::optional<Intercommunicator>& Runtime::parents() const { return process_.parents_; }
int Runtime::cores() const { return process_.membership_.info.cores; }
double Runtime::seconds_waited() const { return process_.endpoint_.engine().waiter().seconds_waited(); }

std::size_t Runtime::choose_device(const std::vector<std::string>& devices) const {
  if (devices.empty()) throw Error("choose_device was given no device to choose");
  return topology::choose_device(devices, process_.membership_.info.local_cpus, local_rank());
}

void Runtime::set_step(std::int64_t step) {
  process_.status_->seconds_waited.store(seconds_waited(), std::memory_order_relaxed);
  process_.status_->step.store(step, std::memory_order_relaxed);
  process_.status_->has_step.store(true, std::memory_order_release);
  if (comm::Tracer* tracer = process_.endpoint_.engine().tracer()) tracer->set_step(step);
}

void Runtime::set_phase(std::string_view phase) {
  process_.status_->phase.assign(phase);
  if (comm::Tracer* tracer = process_.endpoint_.engine().tracer()) tracer->set_phase(phase);
}

void Runtime::show_progress(std::string_view line) {
  // Each line wakes the agent and the launcher, which take a core from some rank, and nobody reads faster than this.
  constexpr std::chrono::milliseconds interval(50);
  const auto now = std::chrono::steady_clock::now();
  if (!line.empty() && now < process_.next_progress_) return;
  process_.next_progress_ = line.empty() ? now : now + interval;
  process_.agent_.send(launch::Progress{std::string(line)});
}

Intercommunicator Runtime::spawn(const Communicator& parents, const Spawn& children, Caller caller) {
  launch::Spawned answer;
  if (parents.rank() == 0 && children.ranks < 1) answer.refusal = "there must be at least 1";
  if (parents.rank() == 0 && answer.refusal.empty()) {
    answer = process_.agent_.spawn({process_.membership_.info.rank, comm::Internals::processes_of(parents),
                                    command_of(children), folder_of(children), children.ranks, children.hosts});
  }
  struct {
    comm::Group children;
    launch::FixedText<1024> refusal;
  } shared{answer.children, {}};
  shared.refusal.assign(answer.refusal);
  parents.broadcast(shared, 0, caller);

  if (shared.refusal.view().empty()) return process_.endpoint_.link_to_children(parents, shared.children);
  throw Error(fmt::format("cannot spawn {} ranks at {}: {}", children.ranks, comm::describe_call_site(caller),
                          shared.refusal.view()));
}

void Runtime::abort(int status, std::string_view reason) {
  const int as_shell_reads = status & 0xFF;
  std::_Exit(process_.leave_after(
      process_.as_failed().blame(as_shell_reads != 0 ? as_shell_reads : launch::exit_status::failure,
                                 fmt::format("aborted with status {}", status), reason)));
}

int run_rank(const std::function<void(Runtime&)>& body, Caller caller) {
  return run_as_rank(&Runtime::Process::preconnect, body, caller);
}

int launch::run_rank_connecting_on_demand(const std::function<void(Runtime&)>& body, Caller caller) {
  return run_as_rank(&Runtime::Process::preconnect_on_demand, body, caller);
}

}  // namespace rondo
