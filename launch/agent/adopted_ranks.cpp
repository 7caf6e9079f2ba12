#include "launch/agent/adopted_ranks.hpp"

#include <fcntl.h>
#include <sched.h>

#include "launch/os/local_socket.hpp"

namespace rondo::launch {
namespace {

Descriptor inherited(const std::string& word) {
  Descriptor descriptor(std::stoi(word));
  checked(fcntl(descriptor.get(), F_SETFD, FD_CLOEXEC), "take over descriptor " + word);
  return descriptor;
}

}  // namespace

AdoptedRanks::AdoptedRanks(std::span<const std::string> words) {
  if (words.size() % 2 == 0) throw InputError("this verb is for a rank that was started without `rondo run`");
  memory = inherited(words[0]);
  for (std::size_t i = 1; i < words.size(); i += 2) links.emplace(std::stoi(words[i]), inherited(words[i + 1]));
}

std::vector<int> cpus_of_peer(const Descriptor& link) {
  cpu_set_t allowed{};
  sched_getaffinity(peer_of(link).pid, sizeof allowed, &allowed);
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &allowed)) cpus.push_back(cpu);
  }
  return cpus;
}

}  // namespace rondo::launch
