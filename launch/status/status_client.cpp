#include "launch/status/status_client.hpp"

#include <fmt/format.h>

#include <fstream>
#include <map>
#include <random>

#include "launch/os/local_socket.hpp"
#include "launch/protocol/wire.hpp"

namespace rondo::launch {
namespace {

std::string desk_prefix() { return fmt::format("rondo/job/{}/", geteuid()); }

}  // namespace

std::string new_desk_name() { return fmt::format("{}{}/{:08x}", desk_prefix(), getpid(), std::random_device()()); }

std::vector<LiveJob> find_live_jobs() {
  // The table shows each zero byte of a name as @, and a name again for each connection to it.
  const std::string marker = " @" + desk_prefix();
  std::map<std::string, int> jobs_by_desk;
  std::ifstream sockets("/proc/net/unix");
  for (std::string line; std::getline(sockets, line);) {
    const std::size_t start = line.find(marker);
    if (start == std::string::npos) continue;
    jobs_by_desk[line.substr(start + 2, line.find('@', start + 2) - start - 2)] =
        std::atoi(&line[start + marker.size()]);
  }
  std::vector<LiveJob> jobs;
  jobs.reserve(jobs_by_desk.size());
  for (const auto& [desk, job] : jobs_by_desk) jobs.push_back({job, desk});
  std::ranges::sort(jobs, {}, &LiveJob::job);
  return jobs;
}

std::optional<JobStatus> ask(const LiveJob& job, Question question) {
  Descriptor socket;
  try {
    socket = connect_locally(job.desk);
    send_all(socket.get(), std::string(1, static_cast<char>(question)));
  } catch (const Error&) {
    return std::nullopt;
  }
  const timeval patience{5 + (question == Question::with_stacks ? static_cast<int>(seconds_for_asked_stacks) : 0), 0};
  checked(setsockopt(socket.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience), "set a time-out");

  wire::Decoder<Answer> decoder;
  for (std::array<char, 64 << 10> bytes;;) {
    const ssize_t count = TEMP_FAILURE_RETRY(recv(socket.get(), bytes.data(), bytes.size(), 0));
    if (count < 0 && errno == EAGAIN)
      throw Error(fmt::format("job {} does not answer; its launcher may be suspended", job.job));
    if (count <= 0) return std::nullopt;
    decoder.feed({bytes.data(), static_cast<std::size_t>(count)});
    while (std::optional<Answer> answer = decoder.next()) {
      if (auto* status = std::get_if<JobStatus>(&*answer)) return std::move(*status);
      if (const std::string& theirs = std::get<Hello>(*answer).version; theirs != version)
        throw Error(
            fmt::format("job {} runs on Rondo {}, and this is {}; ask with its own rondo", job.job, theirs, version));
    }
  }
}

}  // namespace rondo::launch
