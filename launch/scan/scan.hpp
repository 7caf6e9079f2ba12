#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "launch/options/options.hpp"
#include "launch/scan/program_reports.hpp"

namespace rondo::launch {

/// What `rondo run` would make of a scan's command line with one value for each key.
struct ScanJob {
  std::string program;
  deck::Deck deck;
  Options options;
};

/// One combination of values.
struct ScanRun {
  enum class State { resumable, fresh, finished, failed };

  std::vector<std::string> overrides;
  /// The overrides of the scanned keys, as messages show them.
  std::string name = {};
  std::vector<std::string> key_values = {};
  /// As it was when the scan began. There is none if the deck cannot be read with these overrides.
  std::optional<ScanJob> job = std::nullopt;

  /// A run counts as resumable until its check finds otherwise.
  State state = State::resumable;
  /// Why the run has failed, or why a fresh one cannot keep the results that are there.
  std::string reason = {};
  std::filesystem::path results = {};
  double memory_bytes = 0;

  bool is_pending() const { return state == State::resumable || state == State::fresh; }
};

/// The runs of one `rondo scan`. Each check and each run is a `rondo` of its own, with the words that a user would
/// type.
struct Scan {
  /// Reads the deck anew at each call, and throws an `InputError` for a fault.
  using ReadJob = std::function<ScanJob(std::span<const std::string> overrides)>;

  /// `leading` has the options, the program and the deck.
  Scan(std::vector<std::string> leading, std::span<const std::string> overrides, ReadJob reader);

  /// `placement` has options that the user's own may override.
  std::vector<std::string> command_for(const std::string& verb, const ScanRun& run,
                                       std::span<const std::string> placement) const;

  std::vector<std::string> leading_words;
  ReadJob read_job;
  KeyTypes types;
  std::vector<std::string> keys;
  std::vector<ScanRun> runs;
  /// Each list of overrides has a table of its own, so that no scan replaces that of another.
  std::filesystem::path table_file;
};

}  // namespace rondo::launch
