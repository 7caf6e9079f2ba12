#include "launch/status/status_client.hpp"

#include <fmt/format.h>

#include <fstream>
#include <random>
#include <set>

#include "launch/os/local_socket.hpp"
#include "launch/protocol/wire.hpp"

namespace rondo::launch {
namespace {

std::string status_socket_prefix() { return fmt::format("rondo/job/{}/", geteuid()); }

}  // namespace

std::string new_status_socket_name() {
  return fmt::format("{}{}/{:08x}", status_socket_prefix(), getpid(), std::random_device()());
}

std::vector<LiveJob> find_live_jobs() {
  // The table shows each zero byte of a name as @, and a name again for each connection to it.
  const std::string marker = " @" + status_socket_prefix();
  std::set<LiveJob> jobs;
  std::ifstream sockets("/proc/net/unix");
  for (std::string line; std::getline(sockets, line);) {
    const std::size_t start = line.find(marker);
    if (start == std::string::npos) continue;
    const std::string socket_name = line.substr(start + 2, line.find('@', start + 2) - start - 2);
    jobs.insert({leading_number(line.substr(start + marker.size())), socket_name});
  }
  return {jobs.begin(), jobs.end()};
}

std::optional<JobStatus> request_status(const LiveJob& job, StatusRequest request) {
  Descriptor socket;
  try {
    socket = connect_locally(job.socket_name);
    send_all(socket.get(), std::string(1, static_cast<char>(request)));
  } catch (const Error&) {
    return std::nullopt;
  }
  const timeval timeout{5 + (request == StatusRequest::with_stacks ? static_cast<int>(stack_trace_seconds) : 0), 0};
  checked(setsockopt(socket.get(), SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout), "set a time-out");

  wire::Decoder<StatusReply> decoder;
  for (std::array<char, 64 << 10> bytes;;) {
    const ssize_t count = TEMP_FAILURE_RETRY(recv(socket.get(), bytes.data(), bytes.size(), 0));
    if (count < 0 && errno == EAGAIN)
      throw Error(fmt::format("job {} does not answer; its launcher may be suspended", job.job));
    if (count <= 0) return std::nullopt;
    decoder.feed({bytes.data(), static_cast<std::size_t>(count)});
    while (std::optional<StatusReply> answer = decoder.next()) {
      if (auto* status = std::get_if<JobStatus>(&*answer)) return std::move(*status);
      if (const std::string& theirs = std::get<VersionInfo>(*answer).version; theirs != version)
        throw Error(
            fmt::format("job {} runs on Rondo {}, and this is {}; ask with its own rondo", job.job, theirs, version));
    }
  }
}

}  // namespace rondo::launch
