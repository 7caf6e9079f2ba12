// A Rondo program for tests of the launcher. In `probe ACTION [RANK|all] [ARGUMENT]`, the chosen ranks do the action in
// step 212, during "deposit", and then all meet at a barrier.

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <map>
#include <thread>

#include <rondo/detail/region.hpp>
#include <rondo/runtime.hpp>

#include "comm/memory/node_memory.hpp"

namespace {

using namespace std::chrono_literals;

__attribute__((noinline, no_sanitize("address", "undefined"))) void write_through(volatile int* address) {
  *address = 1;  // the line of the crash
}

[[gnu::noinline]] int recurse_for_ever(int depth) {
  const volatile int next = depth + 1;
  return next < 0 ? 0 : recurse_for_ever(next) ^ next;
}

void crash() {
  int* const volatile nowhere = nullptr;
  write_through(nowhere);
}

void chatter(rondo::Runtime& runtime) {
  for (int line = 0; line < 10'000; ++line) {
    // In two writes, so that only the agent can keep the line whole.
    std::printf("rank %d ", runtime.world().rank());
    std::fflush(stdout);
    std::printf("line %d\n", line);
  }
}

/// Each of two ranks fills 128 MiB and reads the other's. It outlives SIGTERM and its script, and then reads again.
void outlive_script(const rondo::Communicator& world) {
  std::signal(SIGTERM, SIG_IGN);
  const pid_t script = getppid();
  const rondo::comm::Region region(world, 128 << 20);
  std::fill_n(region.data(), region.size(), std::byte{1});
  const auto theirs = map_region(world, 1 - world.rank(), world.allgather(region.handle())[1 - world.rank()]);
  const auto print_state = [&] {
    const bool is_whole = std::count(theirs.get(), theirs.get() + region.size(), std::byte{0}) == 0;
    fmt::print("{}\n", is_whole ? "whole" : "lost");
    world.barrier();
  };
  print_state();
  while (kill(script, 0) == 0) std::this_thread::sleep_for(10ms);
  std::this_thread::sleep_for(100ms);
  print_state();
}

/// Each rank passes a number to the next, so the delay of the slow one reaches the last only through all the others.
void pass_along_chain(rondo::Runtime& runtime, const std::string& phase) {
  const rondo::Communicator& world = runtime.world();
  const int slow = 1;
  const auto rank_at = [&](int distance) { return (world.rank() + distance + world.size()) % world.size(); };
  for (int step = 1; step <= 5; ++step) {
    runtime.set_step(step);
    runtime.set_phase(phase);
    if (world.rank() == slow) std::this_thread::sleep_for(30ms);
    runtime.set_phase("chain");
    if (int number = 0; world.rank() != slow) world.receive(number, rank_at(-1));
    if (rank_at(1) != slow) world.send(step, rank_at(1));
    runtime.set_phase("sum");
    world.barrier();
    if (world.rank() == slow) std::this_thread::sleep_for(30ms);
    std::ignore = world.allreduce(step);
  }
}

/// Takes more steps, and sends more messages, than a trace has room for.
void flood(rondo::Runtime& runtime) {
  const rondo::Communicator& world = runtime.world();
  for (int step = 1; step <= 50'000; ++step) {
    runtime.set_step(step);
    const auto end = std::chrono::steady_clock::now() + 2us;
    while (std::chrono::steady_clock::now() < end) {
    }
    int number = 0;
    world.rank() == 0 ? world.send(step, 1) : void(world.receive(number, 0));
  }
}

/// Opens the node's memory a second time. It must be called before the process joins its job.
rondo::comm::NodeMemory open_node_memory() {
  const std::string descriptors = std::getenv("RONDO_AGENT");
  return rondo::comm::NodeMemory(rondo::Descriptor(dup(std::stoi(descriptors.substr(descriptors.find(' '))))));
}

/// Prints the node's load whenever it changes, until this rank is the last.
int watch_load(const rondo::comm::NodeLoad& load) {
  for (int shown = 0; shown != 1; std::this_thread::sleep_for(1ms)) {
    const int live = load.live_ranks;
    if (std::exchange(shown, live) != live) fmt::print("{} ranks, {} CPUs\n", live, load.usable_cpus.load());
    std::fflush(stdout);
  }
  return 0;
}

/// Watches the load from the moment that it has spawned a child, which lives until the file "go" exists.
int spawn_and_watch_load() {
  rondo::comm::NodeMemory node = open_node_memory();
  return rondo::run_rank([&](rondo::Runtime& runtime) {
    runtime.spawn(runtime.world(), {"sh", {"-c", "until [ -e go ]; do sleep 0.01; done; exec probe exchange"}});
    watch_load(node.load());
  });
}

void act(rondo::Runtime& runtime, const std::string& action, const std::string& argument) {
  const rondo::Communicator& world = runtime.world();
  const std::map<std::string, std::function<void()>> actions = {
      {"describe",
       [&] {
         fmt::print("{} of {}, local {} of {}, {} cores\n", world.rank(), world.size(), runtime.local_rank(),
                    runtime.local_size(), runtime.cores());
       }},
      {"device",
       [&] {
         const std::size_t device = runtime.choose_device({"mlx5_0", "mlx5_1", "mlx5_2", "mlx5_3"});
         fmt::print("{} {} has {}\n", runtime.parents() ? "child" : "rank", world.rank(), device);
         if (argument != "spawn" && !runtime.parents()) return;
         // The parents live until their children have chosen.
         const rondo::Spawn children{.arguments = {"device"}, .ranks = 2};
         (runtime.parents() ? *runtime.parents() : runtime.spawn(world, children)).merge().barrier();
       }},
      {"spawn-probe", [&] { runtime.spawn(world, {}); }},
      {"exit", [&] { std::_Exit(std::stoi(argument)); }},
      {"abort", [&] { runtime.abort(std::stoi(argument), "the mesh is tangled"); }},
      {"throw", [] { throw std::runtime_error("the solver diverged"); }},
      {"throw-in-thread", [] { std::thread([] { throw std::out_of_range("no such species"); }).join(); }},
      // A mebibyte at a time, since the kernel refuses one request for more than it has.
      {"hoard", [&] { std::puts(std::vector(std::stoul(argument), std::string(1 << 20, '\0')).back().c_str()); }},
#ifdef __x86_64__
      {"use-avx", [] { asm volatile("vzeroupper"); }},
#endif
      {"raise", [&] { std::raise(std::stoi(argument)); }},
      {"crash", crash},
      {"crash-in-thread", [] { std::thread(crash).join(); }},
      {"overflow", [] { recurse_for_ever(0); }},
      {"hang",
       [] {
         fmt::print("hanging\n");
         std::this_thread::sleep_for(60s);
       }},
      {"communicate",
       [&] {
         const auto end = std::chrono::steady_clock::now() + 60s;
         for (std::vector<double> data(1 << 16); std::chrono::steady_clock::now() < end;) world.allreduce(data, data);
       }},
      {"exchange",
       [&] {
         const std::vector<int> outgoing(world.size() << 18, world.rank());
         std::vector<int> incoming(outgoing.size());
         world.alltoall(outgoing, incoming);
         if (incoming.back() != world.size() - 1) throw std::runtime_error("wrong data arrived");
       }},
      {"chatter-then-abort",
       [&] {
         chatter(runtime);
         world.barrier();
         if (world.rank() != 1) return;
         std::printf("last wor");
         std::abort();
       }},
      {"progress",
       [&] {
         for (int step = 0; step < 5; ++step, std::this_thread::sleep_for(60ms))
           runtime.show_progress(fmt::format("step {}", step));
       }},
      {"chain", [&] { pass_along_chain(runtime, argument); }},
      {"flood", [&] { flood(runtime); }},
      {"outlive-script", [&] { outlive_script(world); }},
      // NOLINTNEXTLINE(bugprone-command-processor): a shell is what is wanted.
      {"system", [&] { std::ignore = std::system(argument.c_str()); }},
  };
  actions.at(action)();
}

}  // namespace

int main(int argc, char** argv) {
  const auto argument = [&](int index, const char* otherwise) {
    return std::string(index < argc ? argv[index] : otherwise);
  };
  if (argument(1, "") == "watch-load") return watch_load(open_node_memory().load());
  if (argument(1, "") == "spawn-and-watch-load") return spawn_and_watch_load();
  return rondo::run_rank([&](rondo::Runtime& runtime) {
    if (argument(1, "") == "refuse") throw rondo::InputError("beam.inp:3: no such face");
    runtime.set_step(212);
    runtime.set_phase("deposit");
    runtime.world().barrier();
    const std::string actor = argument(2, "all");
    if (actor == "all" || std::stoi(actor) == runtime.world().rank())
      act(runtime, argument(1, "describe"), argument(3, ""));
    runtime.world().barrier();
  });
}
