#include "launch/launcher/standard_input.hpp"

#include <poll.h>

#include <array>
#include <csignal>
#include <thread>

#include "launch/protocol/channel.hpp"

namespace rondo::launch {
namespace {

void copy_standard_input(const Descriptor& pipe) {
  // With SIGTTIN blocked, a job in the background gets EIO from its terminal instead of being stopped.
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);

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

}  // namespace

Descriptor relay_standard_input() {
  DescriptorPair pipe = make_pipe();
  // Input may never end, so nothing waits for the thread. It owns all that it uses.
  std::thread(copy_standard_input, std::move(pipe.writer)).detach();
  return std::move(pipe.reader);
}

}  // namespace rondo::launch
