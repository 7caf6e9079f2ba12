#pragma once

#include <fmt/format.h>
#include <unistd.h>

#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <string>

#include "topology/base/descriptor.hpp"

namespace rondo::launch {

/// The value of an environment variable, or `fallback` if it is unset or empty.
inline std::string variable_or(const char* name, const char* fallback = "") {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : fallback;
}

/// The whole number with which the text starts, or `fallback` if it starts with none.
inline int leading_number(std::string_view text, int fallback = 0) {
  std::from_chars(text.begin(), text.end(), fallback);
  return fallback;
}

inline void export_variable(const char* name, const auto& value) { setenv(name, fmt::to_string(value).c_str(), 1); }

/// Whether OMP_NUM_THREADS is set, and not by PBS. That gives it and NCPUS one value in every job, whatever the ranks.
inline bool user_chose_thread_count() {
  const char* threads = std::getenv("OMP_NUM_THREADS");
  return threads != nullptr && (std::getenv("PBS_JOBID") == nullptr || variable_or("NCPUS") != threads);
}

/// The current folder as the user's shell names it, with its links unresolved: on another host, the real path behind
/// an automounter may not exist.
inline std::string working_folder() {
  const std::unique_ptr<char, void (*)(void*)> name(get_current_dir_name(), std::free);
  if (!name) throw_errno("find the current folder");
  return name.get();
}

inline std::filesystem::path from_working_folder(const std::filesystem::path& path) { return working_folder() / path; }

inline std::filesystem::path own_executable() { return std::filesystem::read_symlink("/proc/self/exe"); }

/// The folder whose bin/ holds this `rondo`: an installation, wherever it has been moved, or a build folder.
inline std::filesystem::path installation() { return own_executable().parent_path().parent_path(); }

}  // namespace rondo::launch
