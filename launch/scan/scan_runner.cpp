#include "launch/scan/scan_runner.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <sstream>

#include "launch/os/files.hpp"
#include "launch/report/console.hpp"
#include "launch/report/failure.hpp"
#include "launch/report/quantities.hpp"
#include "launch/scan/core_share.hpp"
#include "launch/scan/deck_difference.hpp"
#include "launch/scan/final_values.hpp"
#include "launch/scan/scan_checks.hpp"

namespace rondo::launch {
namespace {

/// It lies beside the table, since a run moves aside what it finds in its results folder.
std::string log_of(const ScanRun& run) {
  const std::filesystem::path folder = run.results.has_filename() ? run.results : run.results.parent_path();
  return (folder.extension() == ".out" ? folder.stem() : folder.filename()).string() + ".log";
}

Failure stop_by(int signal) {
  return {exit_status::of_signal(signal), "the scan was stopped by " + signal_name(signal)};
}

class ScanRunner {
 public:
  explicit ScanRunner(Scan scan) : scan_(std::move(scan)), table_(scan_.keys, scan_.runs) {}

  int run() {
    check_runs(scan_, pool_);
    if (pool_.stop_signal() != 0) return conclude();
    if (count(ScanRun::State::failed) == std::ssize(scan_.runs)) return exit_status::bad_input;

    for (ScanRun& run : scan_.runs) {
      if (run.state == ScanRun::State::finished) take_final_values(run);
    }
    table_.write(scan_.table_file);
    const CoreShare share = share_cores(scan_.runs);
    announce(share);
    for (ScanRun& run : scan_.runs) {
      if (!run.is_pending()) continue;
      pool_.wait_until_fewer_than(share.runs_at_once);
      if (!stop_) stop_ = change_of_deck(run);
      if (stop_ || pool_.stop_signal() != 0) break;
      start(run, share);
    }
    pool_.wait_for_all();
    table_.write(scan_.table_file);
    const std::ptrdiff_t failed = count(ScanRun::State::failed);
    say(fmt::format("{} of {} finished{}. The final values are in {}", count(ScanRun::State::finished),
                    counted(std::ssize(scan_.runs), "run"), failed > 0 ? fmt::format(", and {} failed", failed) : "",
                    scan_.table_file.string()));
    return conclude();
  }

 private:
  std::ptrdiff_t count(ScanRun::State state) const { return std::ranges::count(scan_.runs, state, &ScanRun::state); }

  void say(const std::string& line) { console_.print(0, Stream::out, line + '\n'); }

  void announce(const CoreShare& share) {
    std::string line = "The scan has " + counted(std::ssize(scan_.runs), "run");
    if (const std::ptrdiff_t finished = count(ScanRun::State::finished); finished > 0)
      line += fmt::format(", of which {} had finished", finished);
    if (share.runs_at_once > 1)
      line += fmt::format("; {} at a time, on {} each", share.runs_at_once, counted(share.ranks, "rank"));
    say(line);
  }

  /// Runs of two different decks must not pass for one scan.
  std::optional<Failure> change_of_deck(const ScanRun& run) const {
    try {
      const std::optional<std::string> key =
          changed_key(run.job->deck, scan_.read_job(run.overrides).deck, scan_.types);
      if (!key) return std::nullopt;
      return Failure{exit_status::failure, fmt::format("{} has changed in the deck since the scan began", *key)};
    } catch (const InputError& error) {
      return failure_from(error);
    }
  }

  void start(ScanRun& run, const CoreShare& share) {
    const std::string log = log_of(run);
    const Descriptor output(
        checked(open(log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666), "write " + log));
    const off_t earlier_bytes = lseek(output.get(), 0, SEEK_END);
    if (run.state == ScanRun::State::resumable) {
      say("Resuming " + run.name);
    } else {
      say(fmt::format("Starting {}{}{}", run.name, run.reason.empty() ? "" : " again: ", run.reason));
    }
    pool_.start(scan_.command_for("run", run, share.options), output, [this, &run, log, earlier_bytes](int status) {
      const std::string text = read_file(log).value_or("");
      take_end(run, status, text.substr(std::min<std::size_t>(earlier_bytes, text.size())));
    });
  }

  void take_end(ScanRun& run, int status, const std::string& output) {
    show_warnings(output);
    if (status == 0) {
      if (const std::optional<std::string> key = key_changed_in(run.results, run.job->deck, scan_.types)) {
        run.state = ScanRun::State::failed;
        console_.report(fmt::format("{} has run with another {} than the scan began with", run.name, *key));
      } else if (take_final_values(run)) {
        say(fmt::format("Finished {} ({} of {}), in {}", run.name, count(ScanRun::State::finished), scan_.runs.size(),
                        run.results.string()));
      }
    } else if (status == exit_status::wall_limit) {
      stop_ = Failure{status, fmt::format("{} has stopped ahead of its wall-time limit", run.name)};
    } else if (pool_.stop_signal() == 0) {
      run.state = ScanRun::State::failed;
      console_.report(fmt::format("{} has failed with status {}: {}\n  Its output is in {}", run.name, status,
                                  failure_in(output), log_of(run)));
    }
    // Writing the table after each of many runs would take time in the square of their number.
    constexpr std::size_t most_writes = 100;
    if (++ended_ % (1 + scan_.runs.size() / most_writes) == 0) table_.write(scan_.table_file);
  }

  bool take_final_values(ScanRun& run) {
    const bool is_read = table_.read(run);
    run.state = is_read ? ScanRun::State::finished : ScanRun::State::failed;
    if (!is_read) console_.report("cannot read the final values in " + (run.results / "history.csv").string());
    return is_read;
  }

  /// Each is shown once, however many runs give it.
  void show_warnings(const std::string& output) {
    std::istringstream lines(output);
    for (std::string line; std::getline(lines, line);) {
      if (line.starts_with("warning: ") && warnings_.insert(line).second) console_.print(0, Stream::err, line + '\n');
    }
  }

  int conclude() {
    if (pool_.stop_signal() != 0) stop_ = stop_by(pool_.stop_signal());
    if (!stop_) return count(ScanRun::State::failed) > 0 ? exit_status::failure : 0;
    console_.report(stop_->report + "\n  The same command goes on with the scan.");
    return stop_->status;
  }

  Scan scan_;
  FinalValues table_;
  std::size_t ended_ = 0;
  /// Why no further run starts.
  std::optional<Failure> stop_;
  std::set<std::string> warnings_;
  Console console_;
  ProcessPool pool_;
};

}  // namespace

int run_scan(Scan scan) { return ScanRunner(std::move(scan)).run(); }

}  // namespace rondo::launch
