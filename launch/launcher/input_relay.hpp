#pragma once

#include <fcntl.h>
#include <poll.h>

#include <array>
#include <thread>

#include "launch/launcher/agent_table.hpp"
#include "launch/launcher/job_inputs.hpp"

namespace rondo::launch {

/// Sends the launcher's standard input to the agent of rank 0, one piece at a time.
class InputRelay {
 public:
  /// With `keeps_copy`, what is read stays in `inputs` for a later attempt.
  InputRelay(asio::io_context& loop, AgentProxy& agent, JobInputs& inputs, bool keeps_copy)
      : agent_(agent),
        copy_(inputs.standard_input),
        stream_(loop, open(inputs.standard_input_pipe), [this, keeps_copy](std::string_view bytes) {
          if (keeps_copy) copy_.bytes += bytes;
          send(std::string(bytes));
        }) {
    send_next();
  }

  /// Called when rank 0 has taken the last piece. What earlier attempts have read comes first.
  void send_next() {
    std::string earlier = copy_.piece_at(bytes_sent_);
    earlier.empty() ? stream_.set_paused(false) : send(std::move(earlier));
  }

 private:
  void send(std::string bytes) {
    stream_.set_paused(true);
    bytes_sent_ += bytes.size();
    agent_.send(Input{std::move(bytes)});
  }

  /// A thread copies the standard input into a pipe, since the event loop cannot watch the input itself: it may be a
  /// plain file, and making it non-blocking would upset the shell that shares it.
  static Descriptor open(Descriptor& pipe) {
    if (!pipe) {
      DescriptorPair ends = make_pipe();
      pipe = std::move(ends.reader);
      // The input may never end, so nothing waits for the thread. It owns all that it uses.
      std::thread(copy_standard_input, std::move(ends.writer)).detach();
    }
    return Descriptor(checked(fcntl(pipe.get(), F_DUPFD_CLOEXEC, 0), "relay the standard input"));
  }

  static void copy_standard_input(const Descriptor& pipe) {
    // With SIGTTIN blocked, a job in the background gets EIO from its terminal instead of being stopped.
    const asio::detail::signal_blocker all_blocked;

    for (std::array<char, 64 << 10> bytes;;) {
      pollfd input{STDIN_FILENO, POLLIN, 0};
      poll(&input, 1, -1);
      const ssize_t count = read(STDIN_FILENO, bytes.data(), bytes.size());
      if (count < 0 && (errno == EAGAIN || (errno == EIO && isatty(STDIN_FILENO) != 0))) {
        std::this_thread::sleep_for(std::chrono::milliseconds(200));
      } else if (count <= 0 || write(pipe.get(), bytes.data(), count) < 0) {
        return;
      }
    }
  }

  AgentProxy& agent_;
  JobInputs::SavedBytes& copy_;
  std::size_t bytes_sent_ = 0;
  ByteStream stream_;
};

}  // namespace rondo::launch
