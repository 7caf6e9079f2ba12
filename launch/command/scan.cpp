// `rondo scan`. Each check and each run is a `rondo` of its own, with the words that a user would type for it.

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <sstream>

#include "launch/command/job_request.hpp"
#include "launch/command/verbs.hpp"
#include "launch/deck/syntax.hpp"
#include "launch/os/files.hpp"
#include "launch/os/shell_words.hpp"
#include "launch/report/console.hpp"
#include "launch/report/failure.hpp"
#include "launch/report/quantities.hpp"
#include "launch/scan/combinations.hpp"
#include "launch/scan/core_share.hpp"
#include "launch/scan/deck_difference.hpp"
#include "launch/scan/final_values.hpp"
#include "launch/scan/process_pool.hpp"
#include "launch/scan/program_reports.hpp"
#include "topology/machine/cgroups.hpp"

namespace rondo::launch::verbs {
namespace {

/// A check may take a quarter of the machine's memory.
constexpr std::size_t most_checks_at_once = 3;
/// The runs that are side by side may be estimated at this share of the memory, which leaves some for their output.
constexpr double usable_memory = 0.7;

struct ScanRun {
  enum class Start { afresh, restart, not_needed };

  std::size_t row;
  std::vector<std::string> overrides;
  /// Those of the scanned keys, as messages show them.
  std::string name = {};
  std::vector<std::string> key_values = {};
  Start start = Start::restart;
  /// Why the results that are there cannot be kept, if they cannot.
  std::string reason_to_repeat = {};
  std::filesystem::path results = {};
  double memory_bytes = 0;
};

void say(std::string_view line) {
  fmt::print("{}\n", line);
  std::fflush(stdout);
}

/// A path may hold an = too, as that of the resolved.inp in a results folder does.
bool is_override_of_scan(std::string_view word) {
  return !word.starts_with('-') && word.find('=') < word.find('/') && !word.ends_with(".inp");
}

class Scan {
 public:
  explicit Scan(CommandLine line) : line_(std::move(line)) {
    std::vector<std::string> arguments;
    std::ranges::copy_if(line_.operands, std::back_inserter(arguments), is_override_of_scan);
    line_.typed.resize(line_.typed.size() - line_.operands.size());
    std::erase_if(line_.operands, is_override_of_scan);
    if (line_.operands.empty()) throw InputError("command line: name a deck to scan, and then key=value,value,...");

    // The deck names the program, and can be read once its constants have one value each.
    const auto takes_one_value = [this](const std::string& key) { return types_.takes_one_value(key); };
    const JobRequest first = request_for(Combinations(arguments, takes_one_value).overrides(0));
    options_ = first.options;
    types_ = ask_for_keys(first.parts[0].command[0]);

    const Combinations combinations(arguments, takes_one_value);
    keys_ = combinations.scanned_keys();
    for (std::size_t row = 0; row < combinations.size(); ++row) add_run(combinations.overrides(row));
    constexpr std::size_t longest_name = 200;
    const std::string stem = std::filesystem::path(decks_[0].name()).stem();
    table_file_ = fmt::format("{}_scan{}{}", stem, keys_.empty() ? "" : "_", fmt::join(keys_, "_")).substr(0, longest_name) + ".csv";
  }

  int run() {
    share_ = share_cores(options_, runs_.size());
    check_pending_runs();
    refuse_shared_folders();
    // Fewer runs at once have more ranks each, on which the check may find something else.
    const CoreShare first_share = std::exchange(share_, share_cores(options_, runs_that_fit()));
    if (share_.ranks != first_share.ranks) check_pending_runs();
    return run_pending();
  }

 private:
  JobRequest request_for(std::span<const std::string> overrides) const {
    CommandLine line = line_;
    line.operands.insert(line.operands.end(), overrides.begin(), overrides.end());
    return JobRequest(line);
  }

  /// A program whose overrides say all needs no deck file.
  deck::Deck deck_for(std::span<const std::string> overrides) const {
    const JobRequest job = request_for(overrides);
    if (job.deck) return *job.deck;
    if (line_.operands.size() > 1) return {line_.operands[1], deck::read_text(line_.operands[1]), overrides};
    return {line_.operands[0], "", overrides};
  }

  KeyTypes ask_for_keys(const std::string& program) {
    const CapturedOutput help;
    pool_.start(std::vector<std::string>{program, "--help"}, help.file, [](int /*status*/) {});
    pool_.wait_for_all();
    stop_if_asked();
    return KeyTypes(help.text());
  }

  void add_run(std::vector<std::string> overrides) {
    const deck::Deck& deck = decks_.emplace_back(deck_for(overrides));
    ScanRun& run = runs_.emplace_back(ScanRun{runs_.size(), std::move(overrides)});
    for (std::size_t i = 0; i < run.overrides.size(); ++i) {
      if (std::ranges::count(keys_, deck::parse_override(run.overrides[i]).key) == 0) continue;
      run.name += (run.name.empty() ? "" : " ") + quoted_if_needed(run.overrides[i]);
      run.key_values.push_back(evaluated_value(deck, deck.overrides()[i]));
    }
    if (run.name.empty()) run.name = deck.name();
  }

  std::vector<std::string> command_for(const std::string& verb, const ScanRun& run) const {
    std::vector<std::string> command = {own_executable(), verb};
    if (run.start == ScanRun::Start::restart) command.emplace_back("--restart");
    if (share_.runs_at_once > 1) {
      command.insert(command.end(), {"-n", std::to_string(share_.ranks)});
      command.insert(command.end(), {"--cores-per-rank", std::to_string(share_.cores_per_rank)});
    }
    for (const auto* words : {&line_.typed, &line_.operands, &run.overrides})
      command.insert(command.end(), words->begin(), words->end());
    return command;
  }

  void stop_if_asked() const {
    if (pool_.stop_signal() == 0) return;
    throw PlannedStop(exit_status::of_signal(pool_.stop_signal()),
                      fmt::format("the scan was stopped by {} before its first run", signal_name(pool_.stop_signal())));
  }

  void check_pending_runs() {
    for (ScanRun& run : runs_) {
      pool_.wait_until_fewer_than(std::min(share_.runs_at_once, most_checks_at_once));
      stop_if_asked();
      if (run.start != ScanRun::Start::not_needed) start_check(run);
    }
    pool_.wait_for_all();
    stop_if_asked();
  }

  /// The check of a restart tells whether there are results to go on from. If it fails, that of a fresh run tells
  /// whether those results or the deck are at fault.
  void start_check(ScanRun& run) {
    const auto output = std::make_shared<CapturedOutput>();
    pool_.start(command_for("check", run), output->file, [this, &run, output](int status) {
      if (pool_.stop_signal() != 0) return;
      const std::string text = output->text();
      const std::string fault(failure_in(text));
      if (status != 0 && run.start == ScanRun::Start::afresh)
        throw PlannedStop(status, fmt::format("no run has started, since {} fails its check:\n{}", run.name, fault));
      run.reason_to_repeat = status == 0 ? take_report(run, CheckReport(text)) : fault.substr(0, fault.rfind('\n'));
      if (run.start != ScanRun::Start::restart || (status == 0 && run.reason_to_repeat.empty())) return;
      run.start = ScanRun::Start::afresh;
      start_check(run);
    });
  }

  /// Returns the run's `reason_to_repeat`.
  std::string take_report(ScanRun& run, const CheckReport& report) const {
    run.results = options_.folder.value_or("") / report.results;
    run.memory_bytes = report.memory_bytes;
    if (!report.has_finished || run.start == ScanRun::Start::afresh) return run.reason_to_repeat;

    // A restart also counts a run as finished that went further, or that wrote other output.
    const std::filesystem::path stored = run.results / "resolved.inp";
    if (const std::optional<std::string> text = read_file(stored)) {
      if (const auto key = changed_key(deck::Deck::stored(stored, *text), decks_[run.row], types_))
        return *key + " has changed";
    }
    run.start = ScanRun::Start::not_needed;
    return "";
  }

  void refuse_shared_folders() const {
    std::map<std::filesystem::path, const ScanRun*> users;
    for (const ScanRun& run : runs_) {
      const auto [first, is_new] = users.emplace(run.results, &run);
      if (is_new) continue;
      throw InputError(fmt::format(
          "{} and {} would both write to {}\n  {}", first->second->name, run.name, run.results.string(),
          decks_[run.row].find("output.directory") != nullptr
              ? "Leave out output.directory, and each run gets a folder of its own."
              : "A key that a restart may change is no part of that name. Scan a constant in its place, as in "
                "time.steps=n constants.n=100,200"));
    }
  }

  /// How many of the runs that are still to do fit into the memory together.
  std::size_t runs_that_fit() const {
    double pending = 0;
    double largest = 1;
    for (const ScanRun& run : runs_) {
      if (run.start == ScanRun::Start::not_needed) continue;
      ++pending;
      largest = std::max(largest, run.memory_bytes);
    }
    return static_cast<std::size_t>(std::min(pending, usable_memory * topology::memory_limit().bytes / largest));
  }

  int run_pending() {
    FinalValues table(keys_);
    for (const ScanRun& run : runs_) {
      table.add_run(run.key_values, run.results);
      if (run.start == ScanRun::Start::not_needed) take_final_values(run, table);
    }
    table.write(table_file_);
    say(fmt::format("The scan has {}{}{}", counted(std::ssize(runs_), "run"),
                    finished_ > 0 ? fmt::format(", of which {} had finished", finished_) : "",
                    share_.runs_at_once > 1 ? fmt::format("; {} at a time, on {} each", share_.runs_at_once,
                                                          counted(share_.ranks, "rank"))
                                            : ""));
    for (ScanRun& run : runs_) {
      if (run.start == ScanRun::Start::not_needed) continue;
      pool_.wait_until_fewer_than(share_.runs_at_once);
      if (!stop_ && pool_.stop_signal() == 0) stop_ = change_of_deck(run);
      if (stop_ || pool_.stop_signal() != 0) break;
      start_run(run, table);
    }
    pool_.wait_for_all();
    say(fmt::format("{} of {} finished. The final values are in {}", finished_, counted(std::ssize(runs_), "run"),
                    table_file_.string()));
    return conclude();
  }

  /// Runs of two different decks must not pass for one scan.
  std::optional<Failure> change_of_deck(const ScanRun& run) const {
    try {
      const std::optional<std::string> key = changed_key(decks_[run.row], deck_for(run.overrides), types_);
      if (!key) return std::nullopt;
      return Failure{exit_status::failure, fmt::format("{} has changed in the deck since the scan began", *key)};
    } catch (const InputError& error) {
      return failure_from(error);
    }
  }

  void start_run(ScanRun& run, FinalValues& table) {
    // A restart writes a checkpoint at its end, which a first run should not.
    if (!exists(run.results)) run.start = ScanRun::Start::afresh;
    const std::string log = std::filesystem::path(run.results).replace_extension(".log");
    const Descriptor output(checked(open(log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666), "write " + log));
    const off_t earlier_bytes = lseek(output.get(), 0, SEEK_END);
    say(run.start == ScanRun::Start::restart ? "Resuming " + run.name
        : run.reason_to_repeat.empty()       ? "Starting " + run.name
                                       : fmt::format("Starting {} again: {}", run.name, run.reason_to_repeat));
    pool_.start(command_for("run", run), output, [this, &run, &table, log, earlier_bytes](int status) {
      const std::string text = read_file(log).value_or("").erase(0, earlier_bytes);
      show_warnings(text);
      if (status == 0) {
        take_final_values(run, table);
        say(fmt::format("Finished {} ({} of {}), in {}", run.name, finished_, runs_.size(), run.results.string()));
      } else if (status == exit_status::wall_limit) {
        stop_ = Failure{status, fmt::format("{} has stopped ahead of its wall-time limit", run.name)};
      } else if (pool_.stop_signal() == 0) {
        ++failed_;
        table.set_status(run.row, "failed");
        console_.report(
            fmt::format("{} has failed with status {}; its output is in {}\n{}", run.name, status, log, failure_in(text)));
      }
      table.write(table_file_);
    });
  }

  void take_final_values(const ScanRun& run, FinalValues& table) {
    ++finished_;
    if (table.set_finished(run.row)) return;
    ++failed_;
    console_.report(fmt::format("cannot read the last row of {}", (run.results / "history.csv").string()));
  }

  /// Each once, however many runs give it.
  void show_warnings(const std::string& output) {
    std::istringstream lines(output);
    for (std::string line; std::getline(lines, line);) {
      if (line.starts_with("warning: ") && warnings_.insert(line).second) fmt::print(stderr, "{}\n", line);
    }
  }

  int conclude() {
    if (const int signal = pool_.stop_signal(); signal != 0)
      stop_ = Failure{exit_status::of_signal(signal), "the scan was stopped by " + signal_name(signal)};
    if (!stop_) return failed_ > 0 ? exit_status::failure : 0;
    console_.report(stop_->report + "\n  The same command goes on with the scan.");
    return stop_->status;
  }

  /// Its `typed` holds only the options, and its `operands` only the program and the deck.
  CommandLine line_;
  Options options_;
  KeyTypes types_;
  std::vector<std::string> keys_;
  std::vector<ScanRun> runs_;
  /// The deck of each run, as it was when the scan began.
  std::vector<deck::Deck> decks_;
  std::filesystem::path table_file_;
  CoreShare share_;

  std::size_t finished_ = 0;
  std::size_t failed_ = 0;
  /// Why no further run starts.
  std::optional<Failure> stop_;
  std::set<std::string> warnings_;
  Console console_;
  ProcessPool pool_;
};

}  // namespace

int scan(const CommandLine& line) { return Scan(line).run(); }

}  // namespace rondo::launch::verbs
