#include "launch/remote/helper_process.hpp"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstring>

#include "launch/os/fork.hpp"

namespace rondo::launch {
namespace {

/// This ends ssh, and srun passes it on. SIGTERM or SIGKILL would have Slurm kill the tasks before they can clean up.
constexpr int parting_signal = SIGUSR1;
/// As a shell has it.
constexpr int status_of_missing_program = 127;

}  // namespace

/// Other threads may hold locks at the fork, so the child allocates nothing.
pid_t start_helper(std::span<const std::string> command, int input, int output) {
  std::vector<char*> arguments(command.size() + 1);
  std::ranges::transform(command, arguments.begin(),
                         [](const std::string& word) { return const_cast<char*>(word.c_str()); });
  const pid_t parent = getpid();
  const pid_t pid = checked(fork_with_default_signals(setsid), "start " + command[0]);
  if (pid != 0) return pid;

  prctl(PR_SET_PDEATHSIG, parting_signal);
  if (getppid() != parent) std::_Exit(1);
  dup2(input, STDIN_FILENO);
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  closefrom(STDERR_FILENO + 1);
  execvp(arguments[0], arguments.data());
  for (const char* part : std::initializer_list<const char*>{"cannot run ", arguments[0], ": ", strerrordesc_np(errno)})
    std::ignore = write(STDERR_FILENO, part, std::strlen(part));
  std::_Exit(status_of_missing_program);
}

HelperProcess::HelperProcess(asio::io_context& loop, std::span<const std::string> command,
                             std::function<void(std::string_view)> hear)
    : HelperProcess(loop, command, std::move(hear), make_pipe(), make_pipe()) {}

HelperProcess::HelperProcess(asio::io_context& loop, std::span<const std::string> command,
                             std::function<void(std::string_view)> hear, DescriptorPair input, DescriptorPair output)
    : hear_(std::move(hear)),
      input_(loop, std::move(input.writer)),
      output_(loop, std::move(output.reader), [this](std::string_view bytes) { split_into_lines(bytes); }),
      pid_(start_helper(command, input.reader.get(), output.writer.get())),
      loop_(loop) {}

HelperProcess::~HelperProcess() {
  signal(SIGKILL);
  if (!wait_status_) TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
}

void HelperProcess::feed(std::shared_ptr<const std::string> bytes) {
  unfed_.push_back(std::move(bytes));
  if (unfed_.size() == 1) feed_next();
}

/// A piece at a time, since the stream copies what it is given.
void HelperProcess::feed_next() {
  constexpr std::size_t piece_bytes = 64 << 10;
  if (unfed_.front() == nullptr) return input_.close();
  const std::string_view piece = std::string_view(*unfed_.front()).substr(bytes_fed_, piece_bytes);
  bytes_fed_ += piece.size();
  input_.write(piece, [this] {
    asio::post(loop_, [this] {
      if (bytes_fed_ == unfed_.front()->size()) {
        unfed_.pop_front();
        bytes_fed_ = 0;
      }
      if (!unfed_.empty()) feed_next();
    });
  });
}

void HelperProcess::dismiss() const { signal(parting_signal); }

void HelperProcess::signal(int number) const {
  // Once it has been reaped, its number may come to mean another. Just after the fork it has no group yet.
  if (!wait_status_ && kill(-pid_, number) != 0) kill(pid_, number);
}

std::optional<int> HelperProcess::poll() {
  if (int status = 0; !wait_status_ && waitpid(pid_, &status, WNOHANG) == pid_) wait_status_ = status;
  output_.drain();
  if (wait_status_) split_into_lines({});
  return wait_status_;
}

void HelperProcess::split_into_lines(std::string_view bytes) {
  constexpr std::size_t max_line_bytes = 1000;
  for (const char byte : bytes.empty() ? "\n" : bytes) {
    if (byte != '\n' && byte != '\r') {
      if (open_line_.size() < max_line_bytes) open_line_ += byte;
    } else if (!open_line_.empty()) {
      hear_(std::exchange(open_line_, {}));
    }
  }
}

}  // namespace rondo::launch
