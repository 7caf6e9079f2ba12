#include "launch/doctor/probe_jobs.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <fstream>
#include <iterator>
#include <map>

#include "launch/launcher/launcher.hpp"
#include "launch/report/console.hpp"
#include "launch/report/failure.hpp"

namespace rondo::launch::doctor {
namespace {

/// Takes output without ever blocking its writer, as a pipe would.
class Capture {
 public:
  void replace(int stream) const { checked(dup2(file_.get(), stream), "capture a job's output"); }

  std::string text() const {
    std::ifstream file(fmt::format("/proc/self/fd/{}", file_.get()));
    return {std::istreambuf_iterator(file), {}};
  }

 private:
  Descriptor file_{checked(memfd_create("rondo-doctor", MFD_CLOEXEC), "capture a job's output")};
};

struct RunningProbe {
  std::size_t index = 0;
  Capture out = {};
  Capture err = {};
};

pid_t fork_launcher(const ProbeJob& trial, const RunningProbe& running) {
  const pid_t parent = getpid();
  if (const pid_t pid = checked(fork(), "start a launcher"); pid != 0) return pid;
  try {
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() != parent) std::_Exit(exit_status::failure);
    // A launcher would read the user's input for its rank 0.
    dup2(checked(open("/dev/null", O_RDONLY | O_CLOEXEC), "open /dev/null"), STDIN_FILENO);
    running.out.replace(STDOUT_FILENO);
    running.err.replace(STDERR_FILENO);
    std::_Exit(run_job(trial.command, trial.options));
  } catch (const std::exception& error) {
    Console().report(error.what());
    std::_Exit(exit_status::failure);
  }
}

}  // namespace

std::vector<ProbeOutput> run_probe_jobs(std::span<const ProbeJob> trials, std::size_t at_once) {
  // If this is inherited as ignored, children leave no status.
  std::signal(SIGCHLD, SIG_DFL);
  std::vector<ProbeOutput> transcripts(trials.size());
  std::map<pid_t, RunningProbe> running;
  for (std::size_t next = 0; next < trials.size() || !running.empty();) {
    for (; next < trials.size() && running.size() < at_once; ++next) {
      RunningProbe started{next};
      const pid_t pid = fork_launcher(trials[next], started);
      running.emplace(pid, std::move(started));
    }
    int status = 0;
    if (const auto ended = running.extract(checked(wait(&status), "wait for a launcher"))) {
      const auto& [index, out, err] = ended.mapped();
      transcripts[index] = {status == 0, out.text(), err.text()};
    }
  }
  return transcripts;
}

}  // namespace rondo::launch::doctor
