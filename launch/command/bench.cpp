// `rondo bench`. It times the same work in the same way as bench/mpi_probe.c, so change both or neither.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>

#include <rondo/runtime.hpp>

#include "launch/command/verbs.hpp"
#include "launch/launcher/launcher.hpp"
#include "launch/os/environment.hpp"

namespace rondo::launch::verbs {
namespace {

class Benchmark {
 public:
  explicit Benchmark(const Communicator& world)
      : world_(world), out_(std::max(1 << 20, world.size() << 10)), in_(out_.size()) {}

  void pair() {
    report("latency_8B", seconds_per(&Benchmark::ping_pong, 8) / 2 * 1e6, "us");
    report("latency_4KiB", seconds_per(&Benchmark::ping_pong, 4 << 10) / 2 * 1e6, "us");
    report("latency_64KiB", seconds_per(&Benchmark::ping_pong, 64 << 10) / 2 * 1e6, "us");
    report("bandwidth_4MiB", (4 << 20) / (seconds_per(&Benchmark::ping_pong, 4 << 20) / 2) / 1e9, "GB/s");
    report("rate_8B", window_length / seconds_per(&Benchmark::window, 8) / 1e6, "Mmsg/s");
    report("allreduce_8B", seconds_per(&Benchmark::allreduce, 8) * 1e6, "us");
    report("allreduce_1MiB", seconds_per(&Benchmark::allreduce, 1 << 20) * 1e6, "us");
  }

  void crowd() {
    report("allreduce_8B", seconds_per(&Benchmark::allreduce, 8) * 1e6, "us");
    report("alltoall_8KiB", seconds_per(&Benchmark::alltoall, 8 << 10) * 1e6, "us");
  }

 private:
  using Work = void (Benchmark::*)(std::size_t bytes);
  static constexpr int window_length = 64;

  std::span<double> out(std::size_t bytes, std::size_t nth = 0) { return {out_.data() + nth * bytes / 8, bytes / 8}; }
  std::span<double> in(std::size_t bytes, std::size_t nth = 0) { return {in_.data() + nth * bytes / 8, bytes / 8}; }

  void ping_pong(std::size_t bytes) {
    if (world_.rank() == 0) world_.send(out(bytes), 1);
    world_.receive(in(bytes), 1 - world_.rank(), 0);
    if (world_.rank() == 1) world_.send(out(bytes), 0);
  }

  void window(std::size_t bytes) {
    std::array<Request, window_length> requests;
    for (int i = 0; i < window_length; ++i) {
      requests[i] = world_.rank() == 0 ? world_.start_send(out(bytes, i), 1) : world_.start_receive(in(bytes, i), 0, 0);
    }
    wait_all(requests);
    if (world_.rank() == 1) return world_.send({}, 0, 1);
    world_.receive({}, 1, 1);
  }

  void allreduce(std::size_t bytes) { world_.allreduce(out(bytes), in(bytes)); }
  void alltoall(std::size_t bytes) { world_.alltoall(out(bytes * world_.size()), in(bytes * world_.size())); }

  /// The time that the slowest rank takes.
  double seconds_for(int calls, Work work, std::size_t bytes) {
    world_.barrier();
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < calls; ++i) (this->*work)(bytes);
    return world_.allreduce(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(), Max{});
  }

  /// The median over 7 batches of at least 50 ms.
  double seconds_per(Work work, std::size_t bytes) {
    int calls = 1;
    while (seconds_for(calls, work, bytes) < 0.05) calls *= 2;
    std::array<double, 7> batches{};
    for (double& batch : batches) batch = seconds_for(calls, work, bytes) / calls;
    std::ranges::sort(batches);
    return batches[batches.size() / 2];
  }

  void report(std::string_view name, double value, std::string_view unit) const {
    if (world_.rank() == 0) fmt::print("{} {:.3f} {}\n", name, value, unit);
  }

  const Communicator& world_;
  std::vector<double> out_;
  std::vector<double> in_;
};

/// Spawns three children for each rank, so that 2 ranks become as many as `crowd` has by default.
Communicator merged_with_children(Runtime& runtime) {
  if (runtime.parents()) return runtime.parents()->merge();
  const Communicator& world = runtime.world();
  return runtime.spawn(world, {.arguments = {"bench-rank", "spawned"}, .ranks = 3 * world.size()}).merge();
}

}  // namespace

int bench(const CommandLine& line) {
  // Options may also follow the benchmark's name, which takes no arguments of its own.
  const std::string name = line.operands.empty() ? "" : line.operands[0];
  if (name != "pair" && name != "crowd" && name != "spawned") {
    throw InputError("command line: name a benchmark: pair, crowd or spawned");
  }
  CommandLine rest(std::span(line.operands).subspan(1));
  if (!rest.operands.empty()) throw InputError(fmt::format("command line: unexpected {}", rest.operands[0]));
  rest.flags.insert(rest.flags.begin(), line.flags.begin(), line.flags.end());

  Options options = resolve_options({"", ""}, rest.flags);
  options.ranks = options.ranks.value_or(name == "crowd" ? 8 : 2);
  if (name == "pair" && options.ranks != 2) throw InputError("`rondo bench pair` runs on 2 ranks");
  return run_job({own_executable(), "bench-rank", name}, options).status();
}

int bench_rank(const CommandLine& line) {
  return run_rank([&](Runtime& runtime) {
    const Communicator ranks = line.operands.at(0) == "spawned" ? merged_with_children(runtime) : runtime.world();
    Benchmark benchmark(ranks);
    line.operands.at(0) == "pair" ? benchmark.pair() : benchmark.crowd();
  });
}

}  // namespace rondo::launch::verbs
