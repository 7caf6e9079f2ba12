#pragma once

#include <sys/types.h>

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "launch/protocol/channel.hpp"

namespace rondo::launch {

/// Starts a child that reads and writes those descriptors, errors too, and holds no other. The caller reaps it.
pid_t start_helper(std::span<const std::string> command, int input, int output);

/// A child such as ssh. It has no terminal, so it neither prompts nor hears Ctrl-C, and it ends with the launcher.
class HelperProcess {
 public:
  /// `hear` gets each line of its output and its errors.
  HelperProcess(asio::io_context& loop, std::span<const std::string> command,
                std::function<void(std::string_view line)> hear);
  HelperProcess(const HelperProcess&) = delete;
  HelperProcess& operator=(const HelperProcess&) = delete;
  /// Kills it if it still runs.
  ~HelperProcess();

  /// Queues bytes for its standard input. Many helpers may share them.
  void feed(std::shared_ptr<const std::string> bytes);
  /// Closes its standard input once all has been fed.
  void end_input() { feed(nullptr); }

  /// Asks it to end.
  void dismiss() const;
  /// Hears what it has written so far. Returns its wait status if it has ended.
  std::optional<int> poll();

 private:
  HelperProcess(asio::io_context& loop, std::span<const std::string> command,
                std::function<void(std::string_view line)> hear, DescriptorPair input, DescriptorPair output);
  void signal(int number) const;
  void feed_next();
  void split_into_lines(std::string_view bytes);

  std::function<void(std::string_view)> hear_;
  ByteStream input_;
  ByteStream output_;
  pid_t pid_;
  std::optional<int> wait_status_;

  std::deque<std::shared_ptr<const std::string>> unfed_;
  /// Of the first of those.
  std::size_t bytes_fed_ = 0;
  std::string open_line_;
  asio::io_context& loop_;
};

}  // namespace rondo::launch
