#pragma once

#include <string>
#include <string_view>
#include <utility>

namespace rondo::launch {

/// Holds back the unfinished last line of a stream.
class LineBuffer {
 public:
  /// Output with no newlines, binary perhaps, must not fill the memory.
  static constexpr std::size_t max_line_bytes = 4 << 20;

  /// Returns what is ready to be shown. Empty `bytes` mark the end of the stream, and release what is held.
  std::string add(std::string_view bytes) {
    if (const std::size_t last = bytes.rfind('\n'); last != std::string_view::npos) {
      held_ += bytes.substr(0, last + 1);
      return std::exchange(held_, std::string(bytes.substr(last + 1)));
    }
    held_ += bytes;
    return bytes.empty() || held_.size() >= max_line_bytes ? std::exchange(held_, {}) : std::string();
  }

 private:
  std::string held_;
};

}  // namespace rondo::launch
