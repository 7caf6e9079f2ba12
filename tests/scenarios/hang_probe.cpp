// Ranks that hang, and ranks that only seem to: hang_probe ACTION

#include <fmt/format.h>

#include <filesystem>
#include <map>
#include <thread>

#include <rondo/runtime.hpp>

namespace {

using namespace std::chrono_literals;
using rondo::Communicator;
using rondo::Request;
using rondo::Runtime;

/// Several times what it takes to prove a deadlock.
constexpr auto a_while = 3s;

int value = 0;
Request outlives_the_job;

/// Ranks 0 and 1 wait for each other, one of them with the wrong tag, while any others compute.
void wrong_tag(Runtime& runtime) {
  const Communicator& world = runtime.world();
  if (world.rank() > 1) return std::this_thread::sleep_for(60s);
  if (world.rank() == 0) world.send(value, 1, 7);
  world.receive(value, 1 - world.rank(), 5);  // the line of the cycle
}

void ring_of_sends(Runtime& runtime) {
  const Communicator& world = runtime.world();
  world.send(std::vector<int>(100'000), (world.rank() + 1) % world.size());
}

void barrier_against_receive(Runtime& runtime) {
  const Communicator& world = runtime.world();
  world.barrier();
  world.rank() == 1 ? void(world.receive(value, 0)) : world.barrier();
}

void wildcards(Runtime& runtime) {
  const Communicator& world = runtime.world();
  std::array requests{world.start_receive(value, rondo::any_source, 1), world.start_receive(value, 0, 2)};
  world.rank() == 0 ? void(world.probe()) : void(wait_any(requests));
}

void two_roots(Runtime& runtime) { runtime.world().broadcast(value, 1 - runtime.world().rank()); }

void child_that_left(Runtime& runtime) {
  if (!runtime.parents()) runtime.spawn(runtime.world(), {.arguments = {"child_that_left"}}).receive(value, 0);
}

/// Every kind of wait at once, all for rank 0, which is slow.
void slow(Runtime& runtime) {
  const Communicator& world = runtime.world();
  world.barrier();
  if (world.rank() == 0) std::this_thread::sleep_for(a_while);
  // Rank 1 has done its part of this barrier, and so does not hold up rank 2, for which it waits.
  Request barrier = world.start_barrier();
  if (world.rank() == 1) world.receive(value, 2);
  if (world.rank() == 3) world.receive(value);
  if (world.rank() == 4) world.send_synchronous(value, 0);
  barrier.wait();
  if (world.rank() == 0) world.receive(value, 4);
  for (int to = 1; world.rank() == 2 && to <= 3; to += 2) world.send(value, to);
}

void polling(Runtime& runtime) {
  const Communicator& world = runtime.world();
  if (world.rank() == 1) return void(world.receive(value, 0));
  const auto end = std::chrono::steady_clock::now() + a_while;
  while (std::chrono::steady_clock::now() < end && !world.try_probe(1)) std::this_thread::sleep_for(1ms);
  world.send(value, 1);
}

/// Rank 1 is stopped inside its receive before the question comes, so each rank then waits for the other.
void question(Runtime& runtime) {
  const Communicator& world = runtime.world();
  world.barrier();
  if (world.rank() == 1) fmt::print("{}\n", getpid());
  while (world.rank() == 0 && !std::filesystem::exists("stopped")) std::this_thread::sleep_for(10ms);
  if (world.rank() == 0) world.send(value, 1);
  world.receive(value, 1 - world.rank());
  if (world.rank() == 1) world.send(value, 0);
}

[[gnu::noinline]] void deposit_slowly() {
  const auto end = std::chrono::steady_clock::now() + 60s;
  while (std::chrono::steady_clock::now() < end && !std::filesystem::exists("go")) std::this_thread::sleep_for(10ms);
}

/// Rank 0 keeps the others waiting until the file "go" exists: rank 1 for a message, and the rest at a barrier.
void straggler(Runtime& runtime) {
  const Communicator& world = runtime.world();
  world.barrier();
  runtime.set_step(world.rank() == 0 ? 211 : 212);
  runtime.set_phase(world.rank() == 0 ? "deposit" : "solve");
  if (world.rank() == 0) deposit_slowly();
  if (world.rank() == 0) world.send(value, 1, 3);
  if (world.rank() == 1) world.receive(value, 0, 3);
  world.barrier();
}

void untidy(Runtime& runtime) {
  const Communicator& world = runtime.world();
  if (world.rank() == 3) world.send(value, 0, 9);
  if (world.rank() == 1) outlives_the_job = world.start_receive(value, 2, 4);
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const std::map<std::string, void (*)(Runtime&)> actions{{"wrong_tag", wrong_tag},
                                                          {"ring_of_sends", ring_of_sends},
                                                          {"barrier_against_receive", barrier_against_receive},
                                                          {"wildcards", wildcards},
                                                          {"two_roots", two_roots},
                                                          {"child_that_left", child_that_left},
                                                          {"slow", slow},
                                                          {"polling", polling},
                                                          {"question", question},
                                                          {"straggler", straggler},
                                                          {"untidy", untidy}};
  return rondo::run_rank(actions.at(argv[1]));
}
