// What two processes on this machine can do with no library between them. Prints "name value unit".
// Usage: floor_probe memory|tcp CPU CPU

#include <arpa/inet.h>
#include <fmt/format.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstring>
#include <span>
#include <vector>

#include "topology/base/descriptor.hpp"

namespace {

using rondo::checked;
using Cpus = std::array<int, 2>;

template <class Work>
double seconds_per(int calls, const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  for (int call = 1; call <= calls; ++call) work(call);
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / calls;
}

/// Runs `work(side)` in this process as side 0 and in a child as side 1, and returns what the first does.
template <class Work>
double on_both_sides(Cpus cpus, const Work& work) {
  const pid_t child = checked(::fork(), "fork");
  const int side = child == 0 ? 1 : 0;
  cpu_set_t cpu{};
  CPU_SET(cpus[side], &cpu);
  checked(::sched_setaffinity(0, sizeof cpu, &cpu), "bind to a core");
  const double result = work(side);
  if (child == 0) ::_exit(0);
  ::waitpid(child, nullptr, 0);
  return result;
}

/// The time from one side's store until the other has seen it.
double handover_seconds(Cpus cpus, int trips) {
  auto* marks =
      static_cast<std::atomic<int>*>(::mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  return on_both_sides(cpus, [&](int side) {
    std::atomic<int>& mine = marks[side == 0 ? 0 : 64];
    std::atomic<int>& theirs = marks[side == 0 ? 64 : 0];
    return seconds_per(trips,
                       [&](int trip) {
                         if (side == 0) theirs.store(trip, std::memory_order_release);
                         while (mine.load(std::memory_order_acquire) != trip) {
                           if (cpus[0] == cpus[1]) ::sched_yield();
                         }
                         if (side == 1) theirs.store(trip, std::memory_order_release);
                       }) /
           2;
  });
}

std::array<rondo::Descriptor, 2> connected_sockets() {
  const auto open = [] {
    rondo::Descriptor socket(checked(::socket(AF_INET, SOCK_STREAM, 0), "open a socket"));
    // The default may pace its packets, which is no limit of the machine's.
    checked(::setsockopt(socket.get(), IPPROTO_TCP, TCP_CONGESTION, "reno", 4), "set TCP_CONGESTION");
    return socket;
  };
  sockaddr_in address{.sin_family = AF_INET, .sin_port = 0, .sin_addr = {htonl(INADDR_LOOPBACK)}, .sin_zero = {}};
  auto* name = reinterpret_cast<sockaddr*>(&address);
  socklen_t length = sizeof address;
  const rondo::Descriptor listener = open();
  checked(::bind(listener.get(), name, length), "bind");
  checked(::listen(listener.get(), 1), "listen");
  checked(::getsockname(listener.get(), name, &length), "find the port");
  std::array<rondo::Descriptor, 2> ends{open()};
  checked(::connect(ends[0].get(), name, length), "connect");
  ends[1] = rondo::Descriptor(checked(::accept(listener.get(), nullptr, nullptr), "accept"));
  for (const rondo::Descriptor& end : ends) {
    const int on = 1;
    checked(::setsockopt(end.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "set TCP_NODELAY");
  }
  return ends;
}

/// The time of one message between sockets that are polled.
double tcp_seconds(Cpus cpus, std::size_t bytes, int trips) {
  const std::array ends = connected_sockets();
  return on_both_sides(cpus, [&](int side) {
    std::vector<char> out(bytes);
    std::vector<char> in(bytes);
    const auto move_all = [&](auto call, std::span<char> rest) {
      while (!rest.empty())
        rest = rest.subspan(std::max<ssize_t>(call(ends[side].get(), rest.data(), rest.size(), MSG_DONTWAIT), 0));
    };
    return seconds_per(trips,
                       [&](int) {
                         if (side == 0) move_all(::send, out);
                         move_all(::recv, in);
                         if (side == 1) move_all(::send, out);
                       }) /
           2;
  });
}

double copy_seconds(std::size_t bytes) {
  std::array<std::vector<char>, 2> buffers{std::vector<char>(bytes), std::vector<char>(bytes)};
  void* (*volatile copy)(void*, const void*, std::size_t) = std::memcpy;
  return seconds_per(500, [&](int) { copy(buffers[0].data(), buffers[1].data(), bytes); });
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) throw rondo::Error("usage: floor_probe memory|tcp CPU CPU");
  const Cpus cpus{std::stoi(argv[2]), std::stoi(argv[3])};
  constexpr std::size_t large = 4 << 20;
  if (std::string_view(argv[1]) == "tcp") {
    fmt::print("latency_8B {:.3f} us\n", tcp_seconds(cpus, 8, 20'000) * 1e6);
    fmt::print("bandwidth_4MiB {:.3f} GB/s\n", large / tcp_seconds(cpus, large, 200) / 1e9);
  } else {
    fmt::print("cache_line {:.3f} us\n", handover_seconds(cpus, 1'000'000) * 1e6);
    fmt::print("yield {:.3f} us\n", handover_seconds({cpus[0], cpus[0]}, 50'000) * 1e6);
    fmt::print("memcpy_4MiB {:.3f} GB/s\n", large / copy_seconds(large) / 1e9);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
