#include "app_api/results/results_folder.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <random>
#include <sstream>

#include "app_api/files/partial_file.hpp"
#include "app_api/keys/job_keys.hpp"
#include "app_api/storage/checkpoint_folder.hpp"
#include "launch/deck/file_names.hpp"
#include "launch/deck/text.hpp"
#include "launch/rank/restart_support.hpp"

namespace rondo::job {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view resolved_deck_file = "resolved.inp";
constexpr std::string_view finished_file = "finished.txt";
/// A folder that cannot be renamed keeps its earlier results in subfolders of this name and a number.
constexpr std::string_view earlier_results = "earlier";
const char* const job_id_name = "id of the job";

/// Returns the names in the folder, less what stays there from run to run.
std::vector<std::string> contents_of(const storage::Folder& folder) {
  std::vector<std::string> names = folder.names();
  std::erase_if(names, [](const std::string& name) {
    const std::size_t dot = name.find_last_not_of("0123456789");
    const bool is_earlier = dot != std::string::npos && name[dot] == '.' && name.substr(0, dot) == earlier_results;
    return is_earlier || name == lock_file || name == "lost+found";
  });
  return names;
}

/// Follows links, so that one to a scratch disk stays in place and the results stay on that disk.
fs::path real_path(const fs::path& folder) {
  const fs::path real = fs::weakly_canonical(fs::absolute(folder));
  return real.has_filename() ? real : real.parent_path();
}

/// Only a folder that is plainly a run's is ever moved.
bool is_of_a_run(const storage::Folder& folder) {
  if (folder.has(resolved_deck_file) || folder.has(lock_file) || real_path(folder.path()).extension() == ".out" ||
      (folder.has(finished_file) && folder.has("history.csv"))) {
    return true;
  }
  storage::CheckpointFolder checkpoints;
  checkpoints.adopt(folder);
  return !checkpoints.files().empty();
}

/// Returns why the run cannot make the folder or write in it, or nothing if it can.
std::string obstacle_to(fs::path folder) {
  while (!fs::exists(fs::symlink_status(folder))) folder = folder.parent_path();
  if (!fs::is_directory(folder)) return folder.string() + " is not a folder";
  if (access(folder.c_str(), R_OK | W_OK | X_OK) != 0) return std::strerror(errno);
  return "";
}

}  // namespace

ResultsFolder::ResultsFolder(const Parameters& parameters, const deck::Deck& deck, bool is_restart)
    : lock_(is_restart) {
  std::string overrides;
  // In any order they make the same run, which a restart must find.
  std::vector<deck::Entry> entries = deck.overrides();
  std::ranges::sort(entries, {}, &deck::Entry::key);
  for (const deck::Entry& entry : entries) {
    if (is_physics(entry.key)) overrides += fmt::format("_{}={}", entry.key, entry.value);
  }
  deck::replace_all(overrides, ", ", ",");
  deck::replace_all(overrides, " ", ",");
  current_path_ = named_path_ = parameters.given(job_keys.directory) ? parameters[job_keys.directory]
                                                                     : fs::path(deck.name()).stem().string() +
                                                                           deck::safe_in_file_name(overrides) + ".out";
}

const fs::path& ResultsFolder::path() {
  if (folder_ && folder_->path() != current_path_) current_path_ = folder_->path();
  return current_path_;
}

bool ResultsFolder::holds_results() const { return folder_ && !contents_of(*folder_).empty(); }

void ResultsFolder::refuse(const Parameters& parameters, std::string_view obstacle) const {
  parameters.refuse(job_keys.directory, fmt::format("results cannot go to {}: {}", named_path_.string(), obstacle));
}

void ResultsFolder::claim(const Parameters& parameters, bool is_check) {
  // A shell leaves the ~ in output.directory=~/runs alone, and a folder of that name is dangerous to remove.
  if (named_path_.string().starts_with("~/"))
    parameters.refuse(job_keys.directory, "~ is not expanded; write the full path");
  try {
    if (const std::string obstacle = obstacle_to(real_path(named_path_)); !obstacle.empty())
      refuse(parameters, obstacle);
  } catch (const fs::filesystem_error& error) {
    refuse(parameters, error.code().message());
  }

  folder_ = storage::Folder::find(named_path_);
  const std::optional<std::string> job_id = launch::recall_from_first_attempt(job_id_name);
  if (job_id && (!folder_ || FolderLock::job_id_in(*folder_) != *job_id)) {
    throw Error(
        fmt::format("cannot retry: {} is no longer this job's results folder; if that was moved, go on with --restart "
                    "and output.directory",
                    named_path_.string()));
  }
  if (!folder_ || (!holds_results() && !folder_->has(lock_file))) return;
  if (!is_of_a_run(*folder_)) {
    refuse(parameters, "it holds files that are not the results of a run; name a new or empty folder");
  }
  is_check ? lock_.require_free(*folder_) : lock_.take(*folder_);
}

void ResultsFolder::require_movable(const Parameters& parameters) const {
  const fs::path real = real_path(named_path_);
  const fs::path here = fs::current_path();
  if (!holds_results() || std::ranges::mismatch(real, here).in1 != real.end()) return;
  refuse(parameters, "it holds earlier results, which cannot be moved aside from inside it");
}

void ResultsFolder::move_results_aside(const fs::path& real) {
  fs::path aside;
  for (int n = 1; aside.empty() || fs::exists(fs::symlink_status(aside)); ++n) {
    aside = fmt::format("{}.{}", real.string(), n);
  }
  // A mount point cannot be renamed, and nor can a folder in one that is not the user's.
  if (std::rename(real.c_str(), aside.c_str()) != 0) {
    const std::string subfolder = folder_->unused_name(earlier_results);
    folder_->make_subfolder(subfolder);
    for (const std::string& name : contents_of(*folder_)) folder_->rename(name, fmt::format("{}/{}", subfolder, name));
    aside = real / subfolder;
  }
  fmt::print("Moved the earlier results in {} to {}\n", named_path_.string(),
             (named_path_.is_absolute() ? aside : fs::proximate(aside)).string());
  std::fflush(stdout);
}

void ResultsFolder::open_afresh(std::string resolved_deck) {
  try {
    // Another run may have come or gone since the set-up began, so only what is seen under the lock counts.
    for (const fs::path real = real_path(named_path_);;) {
      fs::create_directories(real);
      folder_ = storage::Folder::find(named_path_);
      if (!folder_ || (holds_results() && !is_of_a_run(*folder_))) {
        throw Error(fmt::format("results cannot go to {}: it has changed during the set-up", named_path_.string()));
      }
      lock_.take(*folder_);
      if (folder_->has_moved()) continue;
      if (!holds_results()) break;
      move_results_aside(real);
    }
  } catch (const fs::filesystem_error& error) {
    throw Error(fmt::format("cannot make the results folder {}: {}", named_path_.string(), error.code().message()));
  }
  reopen(std::move(resolved_deck));
}

void ResultsFolder::reopen(std::string resolved_deck) {
  lock_.repair(*folder_);
  std::string job_id;
  if (launch::may_be_retried()) {
    std::random_device random;
    job_id = launch::recall_from_first_attempt(job_id_name).value_or(fmt::format("{:08x}{:08x}\n", random(), random()));
  }
  launch::report_results_folder(folder_->path());
  lock_.set_job_id(*folder_, job_id);
  launch::keep_for_retries(job_id_name, job_id);

  // Under a deck that has changed, the run must not read as finished for a moment.
  folder_->remove(finished_file);
  resolved_deck_ = std::move(resolved_deck);
  storage::write_file(*folder_, resolved_deck_file, resolved_deck_);
}

void ResultsFolder::repair() {
  lock_.repair(*folder_);
  storage::repair_file(*folder_, resolved_deck_file, resolved_deck_);
}

void ResultsFolder::mark_finished(const Step& last) const {
  storage::write_file(*folder_, finished_file, fmt::format("step {}\ntime {}\n", last.number, last.time));
}

std::optional<ResultsFolder::Finished> ResultsFolder::finished() const {
  if (!folder_->has(finished_file) || !folder_->has(resolved_deck_file) || !folder_->has("history.csv")) return {};
  std::istringstream text(folder_->read(finished_file));
  Step last;
  if (std::string label; !(text >> label >> last.number >> label >> last.time)) return {};
  return Finished{last, folder_->read(resolved_deck_file)};
}

}  // namespace rondo::job
