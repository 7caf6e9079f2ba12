// Grows a job one rank at a time: all the ranks so far spawn a child on the next host that is named, and merge with it.
// Try: rondo run -n 1 spawn_merge localhost OTHER_HOST
// Spawning first locally and then remotely is the order that has hung an MPI. "any" takes a free slot.

#include <cstdio>
#include <string>
#include <vector>

#include <rondo/runtime.hpp>

namespace {

void grow(rondo::Runtime& runtime, std::vector<std::string> hosts) {
  rondo::Communicator all = runtime.parents() ? runtime.parents()->merge() : runtime.world();
  while (!hosts.empty()) {
    const std::string host = hosts.front();
    hosts.erase(hosts.begin());
    // The child is this program, and takes part in the spawns that remain.
    all = runtime.spawn(all, {.arguments = hosts, .hosts = host == "any" ? "" : host}).merge();
  }

  const int sum = all.allreduce(all.rank());
  std::printf("rank %d of %d is on %s, and the ranks sum to %d\n", all.rank(), all.size(), runtime.host().c_str(), sum);
}

}  // namespace

int main(int argc, char** argv) {
  std::vector<std::string> hosts(argv + 1, argv + argc);
  return rondo::run_rank([&](rondo::Runtime& runtime) {
    if (hosts.empty() && !runtime.parents()) hosts = {"any", "any"};
    grow(runtime, hosts);
  });
}
