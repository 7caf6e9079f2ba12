#pragma once

#include <sys/mman.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <optional>
#include <sstream>
#include <vector>

#include "launch/os/environment.hpp"
#include "topology/base/descriptor.hpp"

namespace rondo::launch {

/// The contents of a file, or nothing, with `errno` set, if it cannot be read. Reading stops soon after `max_bytes`.
inline std::optional<std::string> read_file(const std::string& path, std::size_t max_bytes = std::string::npos) {
  std::ifstream stream(path, std::ios::binary);
  std::string text;
  for (std::array<char, 64 << 10> block; stream && text.size() <= max_bytes;) {
    text.append(block.data(), stream.read(block.data(), block.size()).gcount());
  }
  return stream.is_open() && !stream.bad() ? std::optional(std::move(text)) : std::nullopt;
}

/// The words with which this process was started.
inline std::vector<std::string> own_command() {
  std::vector<std::string> words;
  std::ifstream line("/proc/self/cmdline");
  for (std::string word; std::getline(line, word, '\0');) words.push_back(word);
  return words;
}

inline bool is_program(const std::filesystem::path& file) {
  std::error_code unreadable;
  return is_regular_file(file, unreadable) && access(file.c_str(), X_OK) == 0;
}

/// The program that a shell would run for this name.
inline std::optional<std::filesystem::path> find_on_path(const std::string& name) {
  std::istringstream folders(variable_or("PATH", "/usr/bin:/bin"));
  for (std::string folder; std::getline(folders, folder, ':');) {
    std::filesystem::path file = std::filesystem::path(folder.empty() ? "." : folder) / name;
    if (is_program(file)) return file;
  }
  return std::nullopt;
}

/// A file in memory that takes a child's output. Unlike a pipe, it never blocks the writer.
struct CapturedOutput {
  std::string text() const { return read_file("/proc/self/fd/" + std::to_string(file.get())).value_or(""); }

  Descriptor file{checked(memfd_create("rondo-output", MFD_CLOEXEC), "capture a program's output")};
};

}  // namespace rondo::launch
