#pragma once

#include <sys/mman.h>

#include <array>
#include <fstream>
#include <optional>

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

/// A file in memory that takes a child's output. Unlike a pipe, it never blocks the writer.
struct CapturedOutput {
  std::string text() const { return read_file("/proc/self/fd/" + std::to_string(file.get())).value_or(""); }

  Descriptor file{checked(memfd_create("rondo-output", MFD_CLOEXEC), "capture a program's output")};
};

}  // namespace rondo::launch
