#include "comm/engine/engine.hpp"

#include <algorithm>

namespace rondo::comm {

Engine::Engine(ProcessId self, std::size_t processes, const Settings& settings, std::unique_ptr<Waiter> waiter,
               std::shared_ptr<NodeMemory> node, std::unique_ptr<Network> network)
    : self_(self),
      waiter_(std::move(waiter)),
      memory_(node, self),
      router_(std::move(node), self, settings, *waiter_, memory_, std::move(network)),
      messenger_(self, processes, settings, router_, memory_, pool_) {}

bool Engine::progress(Polling polling) {
  bool happened = messenger().progress(polling);
  for (BackgroundOperation* operation : background_) {
    if (operation->advance()) happened = true;
  }
  if (happened && !background_.empty())
    std::erase_if(background_, [](const BackgroundOperation* operation) { return operation->done(); });
  return happened;
}

void Engine::block_on(const Operation& operation, Caller caller) {
  wait_until([&] { return operation.done(); }, [&] { return operation.wait_state(); }, caller);
}

bool Engine::sleep_unless_progress() {
  if (!router_.shm().announce_sleep()) {
    waiter_->yield_if_crowded();
    return false;
  }
  router_.network().announce_sleep();
  for (BackgroundOperation* operation : background_) operation->announce_sleep();
  // What happens after the announcements wakes this process, and this poll finds what happened before them.
  const bool happened = progress(Polling::thorough);
  if (!happened) waiter_->sleep();
  router_.shm().announce_waking();
  return happened;
}

void Engine::add_background_conditions(WaitState& wait_state) const {
  for (const BackgroundOperation* operation : background_) {
    for (UnblockCondition& condition : operation->wait_state().unblock_conditions) {
      if (std::ranges::count(wait_state.unblock_conditions, condition) == 0)
        wait_state.unblock_conditions.push_back(std::move(condition));
    }
  }
}

}  // namespace rondo::comm
