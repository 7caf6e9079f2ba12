#include "app_api/job/results_folder.hpp"

#include <boost/crc.hpp>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <fstream>

#include "app_api/job/deck_changes.hpp"
#include "app_api/job/job_keys.hpp"
#include "app_api/storage/draft.hpp"
#include "app_api/storage/shelf.hpp"
#include "launch/deck/text.hpp"

namespace rondo::job {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view resolved_deck_file = "resolved.inp";
constexpr std::string_view finished_file = "finished.txt";

/// `text` with nothing that a shell or a file system treats specially, and short enough to leave room in a name. If
/// that loses anything, a checksum keeps different texts apart.
std::string safe_in_file_name(const std::string& text) {
  constexpr std::size_t longest = 120;
  std::string safe = text.substr(0, longest);
  const auto is_safe = [](char c) {
    return deck::is_word(c) || std::string_view(".,=+-").find(c) != std::string::npos;
  };
  std::ranges::replace_if(safe, std::not_fn(is_safe), '_');
  if (safe == text) return safe;

  boost::crc_32_type checksum;
  checksum.process_bytes(text.data(), text.size());
  return fmt::format("{}_{:08x}", safe, checksum.checksum());
}

/// Only a folder that is plainly a run's is ever moved.
bool is_of_a_run(const fs::path& folder) {
  return fs::is_directory(folder) && !fs::is_empty(folder) &&
         (fs::exists(folder / resolved_deck_file) || fs::exists(folder / lock_file) || folder.extension() == ".out" ||
          storage::Shelf(folder).has_any());
}

/// Follows links, so that one to a scratch disk stays in place and the results stay on that disk.
fs::path real_path(const fs::path& folder) {
  const fs::path real = fs::weakly_canonical(fs::absolute(folder));
  return real.has_filename() ? real : real.parent_path();
}

/// Why the run cannot write to `folder`. Empty if it can.
std::string obstacle_to(const fs::path& folder) {
  fs::path to_write = folder;
  if (is_of_a_run(folder)) {
    const fs::path here = fs::current_path();
    if (std::ranges::mismatch(folder, here).in1 == folder.end()) {
      return "it holds earlier results, which cannot be moved aside from inside it";
    }
    to_write = folder.parent_path();
  } else if (fs::is_directory(folder) && !fs::is_empty(folder)) {
    return "it holds files that are not the results of a run; name a new or empty folder";
  }

  while (!fs::exists(to_write)) to_write = to_write.parent_path();
  if (!fs::is_directory(to_write)) return to_write.string() + " is not a folder";
  if (access(to_write.c_str(), W_OK | X_OK) != 0) return fmt::format("{}: {}", to_write.string(), std::strerror(errno));
  return "";
}

}  // namespace

ResultsFolder::ResultsFolder(const Parameters& parameters, const deck::Deck& deck) {
  std::string overrides;
  // In any order they make the same run, which a restart must find.
  std::vector<deck::Entry> entries = deck.overrides();
  std::ranges::sort(entries, {}, &deck::Entry::key);
  for (const deck::Entry& entry : entries) {
    if (is_physics(entry.key)) overrides += fmt::format("_{}={}", entry.key, entry.value);
  }
  deck::replace_all(overrides, ", ", ",");
  deck::replace_all(overrides, " ", ",");
  path_ = parameters.given(job_keys.directory)
              ? parameters[job_keys.directory]
              : fs::path(deck.name()).stem().string() + safe_in_file_name(overrides) + ".out";
}

fs::path ResultsFolder::deck_file() const { return path_ / resolved_deck_file; }
bool ResultsFolder::holds_results() const { return is_of_a_run(real_path(path_)); }

void ResultsFolder::check(const Parameters& parameters) const {
  // A shell leaves the ~ in output.directory=~/runs alone, and a folder of that name is dangerous to remove.
  if (path_.string().starts_with("~/")) parameters.refuse(job_keys.directory, "~ is not expanded; write the full path");
  std::string obstacle;
  try {
    obstacle = obstacle_to(real_path(path_));
  } catch (const fs::filesystem_error& error) {
    obstacle = error.code().message();
  }
  if (!obstacle.empty()) {
    parameters.refuse(job_keys.directory, fmt::format("results cannot go to {}: {}", path_.string(), obstacle));
  }
}

void ResultsFolder::claim() {
  if (holds_results()) lock_.take(path_);
}

void ResultsFolder::open_afresh(std::string_view resolved_deck) {
  try {
    const fs::path real = real_path(path_);
    if (holds_results()) {
      lock_.take(path_);
      fs::path aside;
      for (int n = 1; aside.empty() || fs::exists(fs::symlink_status(aside)); ++n) {
        aside = fmt::format("{}.{}", real.string(), n);
      }
      fs::rename(real, aside);
      fmt::print("Moved the earlier results in {} to {}\n", path_.string(),
                 (path_.is_absolute() ? aside : fs::proximate(aside)).string());
      std::fflush(stdout);
    }
    fs::create_directories(real);
  } catch (const fs::filesystem_error& error) {
    throw Error(fmt::format("cannot make the results folder {}: {}", path_.string(), error.code().message()));
  }
  lock_.take(path_);
  storage::write_file(deck_file(), resolved_deck);
}

void ResultsFolder::reopen(std::string_view resolved_deck) {
  storage::write_file(deck_file(), resolved_deck);
  fs::remove(path_ / finished_file);
}

void ResultsFolder::mark_finished(const Step& last) const {
  storage::write_file(path_ / finished_file, fmt::format("step {}\ntime {}\n", last.number, last.time));
}

std::optional<Step> ResultsFolder::finished() const {
  std::ifstream file(path_ / finished_file);
  Step last;
  std::string label;
  return file >> label >> last.number >> label >> last.time ? std::optional(last) : std::nullopt;
}

}  // namespace rondo::job
