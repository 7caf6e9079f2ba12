// What launch/rank is to a real rank: the runtime, and what the framework tells the launcher.

#include "tests/simulator/framework/simulated_runtime.hpp"

#include <rondo/runtime.hpp>

#include "launch/rank/restart_support.hpp"
#include "launch/rank/run_rank.hpp"

namespace rondo {

class Runtime::Process {
 public:
  sim::Rank& rank;
  const std::function<void(std::string_view)>& on_phase;
  std::string host = "simulated";
  Runtime runtime{*this};
};

namespace {

/// No other fibre runs between the start of a `main` and its call of `rondo::run`.
Runtime::Process* starting_process = nullptr;
/// This is the simulated time at which any rank last came to a phase.
double seconds_at_last_phase = 0;

}  // namespace

void sim::run_main(Rank& rank, const std::function<void()>& main,
                   const std::function<void(std::string_view)>& on_phase) {
  Runtime::Process process{rank, on_phase};
  starting_process = &process;
  seconds_at_last_phase = rank.now();
  main();
}

int launch::run_rank_connecting_on_demand(const std::function<void(Runtime&)>& body, Caller /*caller*/) {
  body(std::exchange(starting_process, nullptr)->runtime);
  return 0;
}

const Communicator& Runtime::world() const { return process_.rank.world(); }
const std::string& Runtime::host() const { return process_.host; }
// NOLINTBEGIN(readability-make-member-function-const): the declarations are the real runtime's
int Runtime::local_size() const { return 1; }
int Runtime::cores() const { return 1; }
double Runtime::seconds_waited() const { return 0; }
void Runtime::set_step(std::int64_t /*step*/) {}
void Runtime::show_progress(std::string_view /*line*/) {}

void Runtime::set_phase(std::string_view phase) {
  seconds_at_last_phase = process_.rank.now();
  process_.on_phase(phase);
}
// NOLINTEND(readability-make-member-function-const)

namespace launch {

double steady_seconds() { return seconds_at_last_phase; }
void report_checkpoint(std::int64_t /*saved_step*/) {}
void report_results_folder(const std::filesystem::path& /*folder*/) {}
bool may_be_retried() { return false; }
void keep_for_retries(const std::string& /*name*/, const std::function<std::string(off_t)>& /*piece_at*/) {}
void keep_for_retries(const std::string& /*name*/, std::string_view /*text*/) {}
bool recall_from_first_attempt(const std::string& /*name*/, const std::function<void(std::string_view)>& /*take*/) {
  return false;
}
std::optional<std::string> recall_from_first_attempt(const std::string& /*name*/) { return std::nullopt; }

}  // namespace launch
}  // namespace rondo
