#include "launch/scan/scan_checks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <memory>
#include <set>

#include <rondo/error.hpp>

#include "launch/os/files.hpp"
#include "launch/report/console.hpp"
#include "launch/scan/core_share.hpp"
#include "launch/scan/deck_difference.hpp"

namespace rondo::launch {
namespace {

/// A check may take a quarter of the machine's memory.
constexpr std::size_t most_checks_at_once = 3;

class ScanChecker {
 public:
  ScanChecker(Scan& scan, ProcessPool& pool) : scan_(scan), pool_(pool), share_(share_cores(scan.runs)) {}

  void check_all() {
    for (ScanRun& run : scan_.runs) {
      pool_.wait_until_fewer_than(std::min(share_.runs_at_once, most_checks_at_once));
      if (pool_.stop_signal() != 0) break;
      run.is_pending() ? start(run) : report_failure(run);
    }
    pool_.wait_for_all();
  }

 private:
  void start(ScanRun& run) {
    const auto output = std::make_shared<CapturedOutput>();
    pool_.start(scan_.command_for("check", run, share_.options), output->file, [this, &run, output](int status) {
      if (pool_.stop_signal() != 0) return;
      const std::string text = output->text();
      status == 0 ? take_report(run, CheckReport(text)) : take_failure(run, failure_in(text));
    });
  }

  /// If a restart fails its check, that of a fresh run tells whether the earlier results or the deck are at fault.
  void take_failure(ScanRun& run, std::string_view failure) {
    if (run.state == ScanRun::State::resumable) return start_afresh(run, why_not_resumed(failure));
    run.state = ScanRun::State::failed;
    run.reason = failure;
    report_failure(run);
  }

  void take_report(ScanRun& run, const CheckReport& report) {
    run.results = run.job->options.folder.value_or("") / report.results;
    run.memory_bytes = report.memory_bytes;
    if (report.starts_afresh) run.state = ScanRun::State::fresh;
    if (report.has_finished && run.state == ScanRun::State::resumable) {
      // A restart also counts a run as finished that went further, or that wrote other output.
      if (const std::optional<std::string> key = key_changed_in(run.results, run.job->deck, scan_.types))
        return start_afresh(run, *key + " has changed");
      run.state = ScanRun::State::finished;
    }
    claim_folder(run);
  }

  void start_afresh(ScanRun& run, std::string reason) {
    run.state = ScanRun::State::fresh;
    run.reason = std::move(reason);
    start(run);
  }

  void claim_folder(const ScanRun& run) {
    const auto [first, is_new] = owners_.emplace(run.results, &run);
    if (is_new) return;
    throw InputError(
        fmt::format("{} and {} would both write to {}\n  {}", first->second->name, run.name, run.results.string(),
                    run.job->deck.find("output.directory") != nullptr
                        ? "Leave out output.directory, and each run gets a folder of its own."
                        : "A key that a restart may change is no part of that name. Scan a constant in its place, as "
                          "in time.steps=n constants.n=100,200"));
  }

  /// A fault in the deck is the same for all runs, and is shown once.
  void report_failure(const ScanRun& run) {
    if (faults_.insert(run.reason).second) Console().report(fmt::format("{} cannot run: {}", run.name, run.reason));
  }

  Scan& scan_;
  ProcessPool& pool_;
  CoreShare share_;
  std::map<std::filesystem::path, const ScanRun*> owners_;
  std::set<std::string> faults_;
};

}  // namespace

void check_runs(Scan& scan, ProcessPool& pool) { ScanChecker(scan, pool).check_all(); }

}  // namespace rondo::launch
