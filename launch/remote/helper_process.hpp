#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "launch/protocol/channel.hpp"

namespace rondo::launch {

/// Starts a child that reads and writes those descriptors, errors too, and holds no other. The caller reaps it.
pid_t start_helper(std::span<const std::string> command, int input, int output);

/// A child such as ssh. It has no terminal, so it neither prompts nor gets Ctrl-C, and it ends with the launcher.
class HelperProcess {
 public:
  /// `on_line` gets each line of its output and its errors.
  HelperProcess(asio::io_context& loop, std::span<const std::string> command,
                std::function<void(std::string_view line)> on_line);
  /// Kills the child if it still runs.
  ~HelperProcess();

  ByteStream& input() { return input_; }

  /// Asks the child to end.
  void terminate() const;
  /// Reads what the child has written so far, and returns its wait status if it has ended.
  std::optional<int> poll();

 private:
  HelperProcess(asio::io_context& loop, std::span<const std::string> command,
                std::function<void(std::string_view line)> on_line, DescriptorPair input, DescriptorPair output);
  void signal(int number) const;
  void split_into_lines(std::string_view bytes);

  std::function<void(std::string_view)> on_line_;
  ByteStream input_;
  ByteStream output_;
  pid_t pid_;
  std::optional<int> wait_status_;

  std::string open_line_;
};

}  // namespace rondo::launch
