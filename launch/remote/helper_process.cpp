#include "launch/remote/helper_process.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <cstring>

#include "launch/os/child_process.hpp"
#include "launch/os/files.hpp"
#include "launch/os/stop_signals.hpp"

namespace rondo::launch {
namespace {

/// This signal ends ssh, and srun passes it on. SIGTERM or SIGKILL would have Slurm kill the tasks before they can
/// clean up.
constexpr int termination_signal = SIGUSR1;
/// A shell gives the same status.
constexpr int status_of_missing_program = 127;

/// Every open descriptor is below this. Listing them would take the longer the more hosts have been logged in to.
int size_of_descriptor_table() {
  constexpr std::string_view label = "\nFDSize:\t";
  const std::string status = read_file("/proc/self/status").value_or("");
  return std::stoi(status.substr(status.find(label) + label.size()));
}

}  // namespace

/// Other threads may hold locks at the fork, so the child allocates nothing.
pid_t start_helper(std::span<const std::string> command, int input, int output) {
  const std::vector<char*> arguments = argv_of(command);
  const int descriptors = size_of_descriptor_table();
  const std::vector<int> ignored_signals = stop_signals();
  const pid_t parent = getpid();
  const pid_t pid = checked(fork_with_default_signals(setsid), "start " + command[0]);
  if (pid != 0) return pid;

  // A scheduler sends these to every process. A login that died of one could take its ranks away from their checkpoint.
  for (const int signal : ignored_signals) std::signal(signal, SIG_IGN);
  prctl(PR_SET_PDEATHSIG, termination_signal);
  if (getppid() != parent) std::_Exit(1);
  dup2(input, STDIN_FILENO);
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  // Asio's sockets would stay open across exec.
  for (int descriptor = STDERR_FILENO + 1; descriptor < descriptors; ++descriptor) close(descriptor);
  execvp(arguments[0], arguments.data());
  for (const char* part : std::initializer_list<const char*>{"cannot run ", arguments[0], ": ", std::strerror(errno)})
    std::ignore = write(STDERR_FILENO, part, std::strlen(part));
  std::_Exit(status_of_missing_program);
}

HelperProcess::HelperProcess(asio::io_context& loop, std::span<const std::string> command,
                             std::function<void(std::string_view)> on_line)
    : HelperProcess(loop, command, std::move(on_line), make_pipe(), make_pipe()) {}

HelperProcess::HelperProcess(asio::io_context& loop, std::span<const std::string> command,
                             std::function<void(std::string_view)> on_line, DescriptorPair input, DescriptorPair output)
    : on_line_(std::move(on_line)),
      input_(loop, std::move(input.writer)),
      output_(loop, std::move(output.reader), [this](std::string_view bytes) { split_into_lines(bytes); }),
      pid_(start_helper(command, input.reader.get(), output.writer.get())) {}

HelperProcess::~HelperProcess() {
  signal(SIGKILL);
  if (!wait_status_) TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
}

void HelperProcess::terminate() const { signal(termination_signal); }

void HelperProcess::signal(int number) const {
  // Once it has been reaped, its pid may be given to another process. Just after the fork it has no group yet.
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
      on_line_(std::exchange(open_line_, {}));
    }
  }
}

}  // namespace rondo::launch
